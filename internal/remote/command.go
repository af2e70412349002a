package remote

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Command is a script to run on a host. It starts in the login user's home
// directory. Script, Args, Vars and Env travel on stdin, so they may hold secrets.
type Command struct {
	// Script is POSIX sh, run under `set -eu`, as root unless AsUser is set.
	Script string
	// Args are $1 and onwards. Any bytes but NUL arrive as written.
	Args []string
	// Vars are shell variables. Child processes don't inherit them, so they may hold secrets.
	Vars map[string]string
	// Env is exported to the script.
	Env map[string]string
	// Stdin is the script's input; nil is empty. A dropped connection looks
	// like its end, so a script that keeps it must check its size or digest.
	Stdin io.Reader
	// Stdout, if set, gets the script's output as it arrives, with no limit on its size. An error from it ends the call.
	Stdout io.Writer
	// AsUser runs the script as the login user, with its own locale and PATH.
	AsUser bool
}

// The two command lines that a host ever sees. Each ends in a sh that reads
// its program from stdin. They have no backslash, newline or exclamation mark,
// which fish and csh would interpret even inside single quotes.
const (
	userShell = `exec sh -s`
	// Only root owns /proc, and asking that takes no fork.
	rootShell = `exec sh -c 'cd; export LC_ALL=C PATH=` + rootPath + `; ` +
		`if [ -O /proc ] || [ "$(id -u)" = 0 ]; then exec sh -s; fi; ` +
		`echo ` + elevating + ` >&2; has() { command -v $1 >/dev/null; }; ` +
		`if has doas; then has sudo && sudo -n true || exec doas -n sh -s; fi; ` +
		`has sudo && exec sudo -n sh -s; echo found neither sudo nor doas >&2; exit 1'`

	rootPath = `/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"${PATH:+:$PATH}"`

	// elevating is printed before any output of sudo or doas.
	elevating = "nodectl-needs-root"
	// startMark separates login noise from the script's output, on both streams.
	startMark      = "\036nodectl\036"
	printStartMark = `printf '\036nodectl\036'`
)

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (c Command) shell() string {
	if c.AsUser {
		return userShell
	}
	return rootShell
}

// program returns what the shell reads: one brace group, which sh parses to
// its end before it runs any of it, so a cut-off program does nothing. It is
// one line, so that a profile which reads a line can't leave a part that would run.
func (c Command) program() (string, error) {
	var steps []string
	if c.AsUser {
		steps = append(steps, "cd 2>/dev/null")
	} else {
		// Set these again, because sudo and doas reset the environment.
		steps = append(steps, "export LC_ALL=C PATH="+rootPath)
	}
	steps = append(steps, printStartMark, printStartMark+" >&2", "set -eu -- "+shellescape.QuoteCommand(c.Args))
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if !envName.MatchString(name) {
			return "", fmt.Errorf("%q is not a valid environment variable name: use letters, digits and _", name)
		}
		steps = append(steps, "export "+name+"="+shellescape.Quote(c.Env[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		if !envName.MatchString(name) {
			return "", fmt.Errorf("%q is not a valid variable name", name)
		}
		// Without unset, a variable that has the name of an exported one would be exported too.
		steps = append(steps, "unset "+name, name+"="+shellescape.Quote(c.Vars[name]))
	}
	body := strings.Join(append(steps, "eval "+shellescape.Quote(c.Script)), "; ")
	if strings.ContainsRune(body, 0) {
		return "", errors.New("a script, its arguments and its environment cannot hold a NUL byte")
	}
	// Every newline is inside single quotes. IFS starts out as space, tab, newline.
	body = strings.ReplaceAll(body, "\n", `'"$_nl"'`)
	return "{ set +vx; _nl=${IFS#??}; " + body + "; exit; }\n", nil
}
