package distro

import (
	"errors"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/internal/systemd"
)

// report is the probe's reply, by section. A section is missing where the thing is absent.
type report map[string]string

// parseReport splits the reply at a boundary that no file on the host can hold, being random.
func parseReport(reply, boundary string) (report, error) {
	r := report{}
	for _, section := range strings.Split(reply, "\n"+boundary+" ")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		r[name] = text
	}
	if !r.has("end") || r["hostname"] == "" {
		return nil, errors.New("the host's report is incomplete")
	}
	return r, nil
}

func (r report) has(section string) bool {
	_, found := r[section]
	return found
}

// unit is a service as systemd has it.
type unit struct {
	systemd.Service
	name            string
	exists, running bool
}

func (r report) unit(name string) unit {
	u := unit{name: name, Service: systemd.Service{Hostname: r["hostname"]}}
	file := func(path string) systemd.File { return systemd.File{Path: path, Text: r["file "+path]} }
	var dropIns []systemd.File
	for line := range strings.Lines(r["unit "+name]) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "ActiveState":
			u.running = value == "active"
		case "FragmentPath":
			u.Units = []systemd.File{file(value)}
		case "DropInPaths":
			for _, path := range strings.Fields(value) {
				dropIns = append(dropIns, file(path))
			}
		case "EnvironmentFiles":
			if at := strings.LastIndex(value, " ("); at > 0 {
				u.EnvFiles = append(u.EnvFiles, file(value[:at]))
			}
		}
	}
	u.Units = append(u.Units, dropIns...)
	u.exists = len(u.ExecStart()) > 0
	return u
}

// capture returns what the pattern's one group matches, without quotes, or nothing.
func capture(pattern *regexp.Regexp, text string) string {
	if found := pattern.FindStringSubmatch(text); found != nil {
		return strings.Trim(found[1], `"'`)
	}
	return ""
}
