package host

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/internal/systemd"
)

// Report is the probe's reply, by section. A section is missing if the host lacks what it describes.
type Report map[string]string

// splitReport splits a reply into sections. The boundary is random, so no file on the host contains it.
func splitReport(reply, boundary string) Report {
	r := Report{}
	for _, section := range strings.Split(reply, "\n"+boundary+" ")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		r[name] = text
	}
	return r
}

// parseReport splits the probe's reply, which must be whole.
func parseReport(reply, boundary string) (Report, error) {
	r := splitReport(reply, boundary)
	if !r.Has("end") || r["hostname"] == "" {
		return nil, errors.New("the host's report is incomplete")
	}
	return r, nil
}

// Has reports whether a section is present.
func (r Report) Has(section string) bool {
	_, found := r[section]
	return found
}

// Unit is a service as systemd has it.
type Unit struct {
	systemd.Service
	Name            string
	Exists, Running bool
}

// Unit returns a service, with its files.
func (r Report) Unit(name string) Unit {
	u := Unit{Name: name, Hostname: r["hostname"]}
	file := func(path string) systemd.File { return systemd.File{Path: path, Text: r["file "+path]} }
	var dropIns []systemd.File
	for line := range strings.Lines(r["unit "+name]) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "ActiveState":
			u.Running = value == "active"
		case "FragmentPath":
			u.Units = []systemd.File{file(value)}
		case "DropInPaths":
			for path := range strings.FieldsSeq(value) {
				dropIns = append(dropIns, file(path))
			}
		case "EnvironmentFiles":
			if path, _, found := strings.CutLast(value, " ("); found && path != "" {
				u.EnvFiles = append(u.EnvFiles, file(path))
			}
		}
	}
	u.Units = append(u.Units, dropIns...)
	u.Exists = len(u.ExecStart()) > 0
	return u
}

// Capture returns what the pattern's one group matches, without quotes, or nothing.
func Capture(pattern *regexp.Regexp, text string) string {
	if found := pattern.FindStringSubmatch(text); found != nil {
		return strings.Trim(found[1], `"'`)
	}
	return ""
}

var kubeconfigServer = regexp.MustCompile(`(?m)^\s*server: (\S+)`)

// ServerOf returns the server in a kubeconfig that a distribution wrote. It is never nil.
func ServerOf(kubeconfig string) *url.URL {
	server, err := url.Parse(Capture(kubeconfigServer, kubeconfig))
	if err != nil {
		return &url.URL{}
	}
	return server
}
