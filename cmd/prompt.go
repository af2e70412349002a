package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/view"
)

// keyboard returns where a person can answer, if anywhere. With the file on stdin, that is the controlling terminal.
func (in *invocation) keyboard() *os.File {
	if !isTerminal(in.Err) {
		return nil
	}
	if file, isFile := in.In.(*os.File); isFile && isTerminal(file) {
		return file
	}
	if slices.Contains(in.configPaths(), "-") {
		if file, err := os.Open("/dev/tty"); err == nil {
			return file
		}
	}
	return nil
}

// ask shows a prompt and waits for the answer, or for Ctrl-C.
func (in *invocation) ask(ctx context.Context, prompt string, read func() (string, error)) (answer string, err error) {
	in.progress.Suspend(func(to io.Writer) {
		_, _ = io.WriteString(to, view.Clean(prompt)) // Reading fails too if the terminal is gone.
		if answer, err = await.Call(ctx, read, nil); !strings.HasSuffix(answer, "\n") {
			_, _ = io.WriteString(to, "\n")
		}
	})
	return answer, err
}

// passphrase returns nil where nobody could type one.
func (in *invocation) passphrase(ctx context.Context) func(string) ([]byte, error) {
	keyboard := in.keyboard()
	if keyboard == nil {
		return nil
	}
	return func(keyPath string) ([]byte, error) {
		fd := descriptor(keyboard)
		state, err := term.GetState(fd)
		if err != nil {
			return nil, err
		}
		defer term.Restore(fd, state) //nolint:errcheck // Turns the echo on again after Ctrl-C, if it can.
		answer, err := in.ask(ctx, "Passphrase for "+keyPath+": ", func() (string, error) {
			typed, err := term.ReadPassword(fd)
			return string(typed), err
		})
		return []byte(answer), err
	}
}

func (in *invocation) consent(ctx context.Context, p *plan.Plan) error {
	if in.flags.IsSet("approve") {
		return in.checkApproved(p)
	}
	return in.confirm(ctx, strings.Join(p.Consent(), ", "), func() error {
		if in.json() || in.markdown() || !isTerminal(in.Out) {
			if err := in.err.Plan(in.progress, p); err != nil { // Nobody should agree to a plan that went into a pipe.
				return err
			}
		}
		return in.err.Failures(in.progress, p.Failures)
	})
}

// confirm gets consent for what the plan asks, if anything. It calls show just before it asks on a terminal.
func (in *invocation) confirm(ctx context.Context, asks string, show func() error) error {
	if asks == "" || in.flags.Bool("yes") {
		return nil
	}
	keyboard := in.keyboard()
	if keyboard == nil {
		return fmt.Errorf("nothing was changed: the plan %s, and with no terminal to ask on that needs --yes", asks)
	}
	if err := show(); err != nil {
		return err
	}
	answer, err := in.ask(ctx, "This plan "+asks+". Go on? [y/N] ", func() (string, error) { return bufio.NewReader(keyboard).ReadString('\n') })
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer != "y" && answer != "yes" {
		return errors.New("nothing was changed, as the answer was not yes")
	}
	return nil
}
