package distro

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/systemd"
)

//go:embed scripts
var scripts embed.FS

func script(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		part, err := scripts.ReadFile("scripts/" + name + ".sh")
		if err != nil {
			panic(err)
		}
		text.Write(part)
	}
	return text.String()
}

// step is a script that changes the host.
type step struct {
	scripts []string
	args    []string
	stdin   io.Reader
	// secrets are struck from an error, which may quote a program's output.
	secrets []string
}

func (m *Machine) do(ctx context.Context, s step) (string, error) {
	out, err := m.shell.Run(ctx, remote.Command{
		Script: script("log", "lib") + script(s.scripts...), Args: s.args, Env: m.Environment, Stdin: s.stdin,
	})
	var exit *remote.ExitError
	if errors.As(err, &exit) {
		for _, secret := range s.secrets {
			if secret != "" {
				exit.Stderr = strings.ReplaceAll(exit.Stderr, secret, "[secret]")
			}
		}
	}
	return strings.TrimSpace(string(out)), err
}

func (m *Machine) run(ctx context.Context, name string, args ...string) error {
	_, err := m.do(ctx, step{scripts: []string{name}, args: args})
	return err
}

// timed reads the time that a script printed.
func timed(out string, err error) (time.Time, error) {
	if err != nil {
		return time.Time{}, err
	}
	nanoseconds, err := strconv.ParseInt(out, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("the host gave no time: %w", err)
	}
	return time.Unix(0, nanoseconds), nil
}

// edits is the arguments of the scripts' edit function, for each file that differs.
func edits(before, after systemd.Service) []string {
	var args []string
	edited := after.Files()
	for i, file := range before.Files() {
		if edited[i].Text != file.Text {
			args = append(args, file.Path, file.Text, edited[i].Text)
		}
	}
	return args
}

// yes is a boolean as the scripts take it.
func yes(condition bool) string {
	if condition {
		return "yes"
	}
	return ""
}
