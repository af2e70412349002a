package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// loginEvery is how often a host that reboots is tried.
const loginEvery = 700 * time.Millisecond

// Boot reads the host's boot ID and the note of its last reboot. With ask, it also asks the system whether it needs a reboot.
func (h *Host) Boot(ctx context.Context, ask bool) plan.Boot {
	out, err := h.Exec(ctx, remote.Command{Script: script("boot-probe"), Vars: Vars{"ask": Bool(ask)}})
	words := strings.Fields(out)
	if err != nil || len(words) < 2 {
		return plan.Boot{Err: fmt.Errorf("reading its boot ID: %w", cmp.Or(err, errors.New("no reply")))}
	}
	boot := plan.Boot{ID: words[0]}
	if words[1] != "unknown" {
		boot.Needed = new(words[1] == "yes")
	}
	if note := words[2:]; len(note) == 4 {
		boot.Note = plan.RebootNote{Round: note[0], Job: note[1], From: note[2], Open: note[3] == "open"}
	}
	return boot
}

// Patch runs the user's command as root, and returns the end of its output.
func (h *Host) Patch(ctx context.Context, command string) (string, error) {
	return h.userOutput(h.Change(ctx, remote.Command{Script: script("patch"), Vars: Vars{"hook_command": command}}))
}

// Reboot starts a reboot and closes the connection. It returns false if the system needed none.
func (h *Host) Reboot(ctx context.Context, task plan.Reboot) (started bool, err error) {
	if err := h.Lock(ctx); err != nil {
		return false, err
	}
	out, err := h.Change(ctx, remote.Command{Script: script("reboot"), Vars: Vars{
		"round": task.Note.Round, "job": task.Note.Job, "from": task.Note.From, "if_needed": Bool(task.IfNeeded),
	}})
	// The shutdown may end the session before it reports how the script ended.
	exit, exited := errors.AsType[*remote.ExitError](err)
	cutOff := errors.Is(err, remote.ErrConnectionLost) || errors.Is(err, remote.ErrTimeout) || exited && exit.Code > 128
	if out == "skipped" || err != nil && !cutOff {
		return false, err
	}
	h.Link.Close()
	return true, nil
}

// CloseRound notes that a round of reboots is complete.
func (h *Host) CloseRound(ctx context.Context) error {
	_, err := h.Change(ctx, remote.Command{Script: script("reboot-close")})
	return err
}

// AwaitBoot logs in through new links until the host has another boot ID than from, and returns that.
// The tries overlap, because one that began while the host was off can hang for seconds after it is back.
func AwaitBoot(ctx context.Context, newLink func() Link, from string) (string, error) {
	type reply struct {
		id  string
		err error
	}
	var tries sync.WaitGroup
	defer tries.Wait()
	trying, cancel := context.WithCancel(ctx)
	defer cancel()
	replies, last := make(chan reply), errors.New("no answer")
	for tick := time.Tick(loginEvery); ; {
		select {
		case <-ctx.Done():
			return "", errors.Join(context.Cause(ctx), last)
		case r := <-replies:
			if r.err == nil && r.id != from && r.id != "" {
				return r.id, nil
			}
			if ctx.Err() == nil {
				last = cmp.Or(r.err, errors.New("it still has its old boot ID"))
			}
		case <-tick:
			tries.Go(func() {
				link := newLink()
				defer link.Close()
				out, err := link.Run(trying, remote.Command{Script: "cat /proc/sys/kernel/random/boot_id"})
				select {
				case replies <- reply{strings.TrimSpace(string(out)), err}:
				case <-trying.Done():
				}
			})
		}
	}
}
