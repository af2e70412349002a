package host

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/systemd"
)

//go:embed scripts
var scripts embed.FS

var sourceLine = regexp.MustCompile(`(?m)^\. ([\w-]+)\.sh\n`)

// Vars are a script's named inputs.
type Vars = map[string]string

// Script returns scripts/NAME.sh from dir, or else from this package.
// Each line of the form `. other.sh` is replaced by that script, since the host has none of these files.
func Script(dir embed.FS, name string) string {
	path := "scripts/" + name + ".sh"
	text, err := dir.ReadFile(path)
	if err != nil {
		if text, err = scripts.ReadFile(path); err != nil {
			panic(err)
		}
	}
	return sourceLine.ReplaceAllStringFunc(string(text), func(line string) string { return Script(dir, Capture(sourceLine, line)) })
}

func script(name string) string { return Script(scripts, name) }

// Exec runs a script with the host's environment, and returns its trimmed output.
// The secrets are masked in an error, because it may quote a program's output.
func (h *Host) Exec(ctx context.Context, command remote.Command, secrets ...string) (string, error) {
	command.Env = h.Env()
	for _, registry := range h.Registries {
		secrets = append(secrets, registry.Password)
	}
	out, err := h.Link.Run(ctx, command)
	if exit, exited := errors.AsType[*remote.ExitError](err); exited {
		for _, secret := range secrets {
			if secret != "" {
				exit.Stderr = strings.ReplaceAll(exit.Stderr, secret, "[secret]")
			}
		}
	}
	return strings.TrimSpace(string(out)), err
}

// Change is Exec for a script that changes the host. Such a script starts
// with change.sh, which refuses to go on unless this run holds the lock.
func (h *Host) Change(ctx context.Context, command remote.Command, secrets ...string) (string, error) {
	if err := h.Lock(ctx); err != nil {
		return "", err
	}
	vars := Vars{"run_id": h.runID}
	maps.Copy(vars, command.Vars)
	command.Vars = vars
	return h.Exec(ctx, command, secrets...)
}

// Edit applies [Edits], and restarts nothing. With reload, systemd reads its units again.
func (h *Host) Edit(ctx context.Context, edits []string, reload bool) error {
	if len(edits) == 0 {
		return nil
	}
	for edit := range slices.Chunk(edits, 3) {
		if h.Declares(edit[0]) {
			return EditConflict(edit[0], FlagFields)
		}
	}
	_, err := h.Change(ctx, remote.Command{Script: script("edit"), Vars: Vars{"reload": Bool(reload)}, Args: edits})
	return err
}

// FlagFields names the fields that become the kubelet's flags.
const FlagFields = "`installFlags`, `labels` and `taints`"

// EditConflict returns the error for a path that both `files` and nodectl would write. instead names the fields to use.
func EditConflict(path, instead string) error {
	return fmt.Errorf("`files` writes %s, which nodectl also edits (remove that entry, and use %s)", path, instead)
}

// Edits returns the arguments for the scripts' edit function: the path, old text and new text of each file that differs.
func Edits(before, after systemd.Service) []string {
	var args []string
	edited := after.Files()
	for i, file := range before.Files() {
		if edited[i].Text != file.Text {
			args = append(args, file.Path, file.Text, edited[i].Text)
		}
	}
	return args
}

// ParseTime reads the time that a script printed, in nanoseconds.
func ParseTime(out string, err error) (time.Time, error) {
	if err != nil {
		return time.Time{}, err
	}
	nanoseconds, err := strconv.ParseInt(out, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("the host gave no time: %w", err)
	}
	return time.Unix(0, nanoseconds), nil
}

// Bool returns a boolean as the scripts take it: empty for false.
func Bool(condition bool) string {
	if condition {
		return "yes"
	}
	return ""
}
