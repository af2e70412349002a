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

// parseBoot reads a boot ID, the time, and the words of the note that boot.sh describes, if there is one.
func parseBoot(text string) (boot plan.Boot) {
	var now, at int64
	var last plan.Turn
	var state string
	words, err := fmt.Sscan(text, &boot.ID, &now, &last.Round, &last.Job, &last.From, &at, &state)
	if words < 2 {
		return plan.Boot{}
	}
	if boot.Now = time.Unix(now, 0); err == nil {
		last.At, last.Open = time.Unix(at, 0), state == "open"
		boot.Last = last
	}
	return boot
}

// Patch runs the user's command as root, and returns the end of its output.
func (h *Host) Patch(ctx context.Context, command string) (string, error) {
	return h.userOutput(h.Change(ctx, remote.Command{Script: script("patch"), Vars: Vars{"hook_command": command}}))
}

// Reboot starts a reboot and closes the connection. It returns false if the system needed none.
func (h *Host) Reboot(ctx context.Context, task plan.Reboot) (started bool, err error) {
	if err := h.Lock(ctx); err != nil { // Apart from the script, so that a failure here is not taken for the shutdown.
		return false, err
	}
	out, err := h.Change(ctx, remote.Command{Script: script("reboot"), Vars: Vars{
		"round": task.Turn.Round, "job": task.Turn.Job, "from": task.Turn.From, "if_needed": Bool(task.IfNeeded),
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
