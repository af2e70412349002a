//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// phaseLine is the line with which nodectl, or the baseline, ends a phase.
var phaseLine = regexp.MustCompile(`(?m)^([\w ,]+): \d+/\d+, (\d+\.\d)s$`)

// result is what one side took for one row.
type result struct {
	took time.Duration
	// silence is the endpoint's longest, or zero if it wasn't measured.
	silence time.Duration
	// details are lines to print.
	details []string
}

// measure times a command until it has ended and every part of the cluster is Ready. See awaitReady for hold.
func (c *cluster) measure(ctx context.Context, command *exec.Cmd, hold time.Duration) (result, error) {
	command.Dir, command.WaitDelay = c.dir, time.Second
	began := time.Now()
	output, err := command.CombinedOutput()
	ended := time.Since(began)
	var phases []string
	for _, match := range phaseLine.FindAllStringSubmatch(string(output), -1) {
		phases = append(phases, match[1]+" "+match[2])
	}
	r := result{details: []string{fmt.Sprintf("the command took %.1f s: %s", ended.Seconds(), strings.Join(phases, "; "))}}
	if c.verbose {
		r.details = append(r.details, string(output))
	}
	if err != nil {
		return r, fmt.Errorf("%w: %s", err, output[max(0, len(output)-3000):])
	}
	ready, err := c.awaitReady(ctx, hold)
	r.took = ready.Sub(began)
	return r, err
}

// disrupt measures a command that restarts the control plane, and the API's silences meanwhile.
func (c *cluster) disrupt(ctx context.Context, command *exec.Cmd) (result, error) {
	stop, err := c.listen(ctx)
	if err != nil {
		return result{}, err
	}
	r, err := c.measure(ctx, command, 12*time.Second)
	endpoint, all := stop()
	r.silence = endpoint
	r.details = append(r.details, fmt.Sprintf("longest silence: %.1f s at the endpoint, %.1f s of all controllers at once", endpoint.Seconds(), all.Seconds()))
	return r, err
}
