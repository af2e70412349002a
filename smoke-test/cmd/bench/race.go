//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// contender is one way to do a piece of work.
type contender struct {
	name string
	// prepare isn't timed. It returns the command that is.
	prepare func() (*exec.Cmd, error)
	// check says whether the work was really done.
	check func() error
	// refusal is what the command must fail with, where failing is the work.
	refusal string
}

// just returns a contender that needs no preparation.
func just(name string, command func() *exec.Cmd) contender {
	return contender{name: name, prepare: func() (*exec.Cmd, error) { return command(), nil }}
}

func (b *bench) local(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = []string{"HOME=" + b.dir}
	return command
}

// race runs the contenders in turn, round after round, and compares each with the first.
func (b *bench) race(work string, rounds int, contenders ...contender) error {
	times, peaks := make([][]time.Duration, len(contenders)), make([]int, len(contenders))
	// The order changes, since a contender's time depends on which one ran before it.
	order := rand.New(rand.NewPCG(0, 0))
	for range rounds {
		for _, i := range order.Perm(len(contenders)) {
			c := contenders[i]
			took, peak, err := b.lap(c)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", work, c.name, err)
			}
			times[i], peaks[i] = append(times[i], took), max(peaks[i], peak)
		}
	}
	fmt.Printf("\n%s (median of %d)\n", work, rounds)
	for i, c := range contenders {
		fmt.Printf("  %-34s %8.3f s %7.2fx", c.name, median(times[i]).Seconds(), median(times[i]).Seconds()/median(times[0]).Seconds())
		if peaks[i] > 0 {
			fmt.Printf(" %5d MB", peaks[i])
		}
		fmt.Println()
	}
	return nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (b *bench) lap(c contender) (took time.Duration, peak int, err error) {
	command, err := c.prepare()
	if err != nil {
		return 0, 0, err
	}
	took, peak, err = b.time(command)
	switch {
	case c.refusal != "" && err == nil:
		err = errors.New("it didn't refuse")
	case c.refusal != "" && strings.Contains(err.Error(), c.refusal):
		err = nil
	case err == nil && c.check != nil:
		err = c.check()
	}
	return took, peak, err
}

// time samples memory as it goes, since the kernel's own figure for a child includes this process's size at the fork.
func (b *bench) time(command *exec.Cmd) (took time.Duration, peak int, err error) {
	var output bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = b.dir, &output, &output
	began := time.Now()
	if err := command.Start(); err != nil {
		return 0, 0, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			peak = max(peak, peakMemory(command.Process.Pid))
		case err := <-ended:
			if err != nil {
				err = fmt.Errorf("%w: %s", err, output.Bytes()[max(0, output.Len()-2000):])
			}
			return time.Since(began), peak, err
		}
	}
}

// peakMemory is in MB, and zero for a process that is gone.
func peakMemory(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	size, _, _ := strings.Cut(rest, "kB")
	kilobytes, _ := strconv.Atoi(strings.TrimSpace(size))
	return kilobytes / 1000
}
