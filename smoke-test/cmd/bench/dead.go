//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// deadHost times status and plan while the last host drops every packet. Its result is the slower of the two.
func (c *cluster) deadHost(ctx context.Context) (r result, err error) {
	hosts := c.hosts()
	dead := hosts[len(hosts)-1]
	if _, err := dead.Exec(ctx, "iptables -I INPUT -i eth0 -j DROP"); err != nil {
		return r, err
	}
	for _, verb := range []string{"status", "plan"} {
		first, end, failure := c.timeResults(ctx, verb, dead.Address)
		r.took, err = max(r.took, end), errors.Join(err, failure)
		r.details = append(r.details, fmt.Sprintf("%s: the other hosts' results after %.2f s, the end after %.1f s", verb, first.Seconds(), end.Seconds()))
	}
	_, restoreErr := dead.Exec(ctx, "iptables -D INPUT -i eth0 -j DROP")
	return r, errors.Join(err, restoreErr)
}

// timeResults runs a command that must fail for the dead host. first is when it printed what the others had answered.
func (c *cluster) timeResults(ctx context.Context, verb, dead string) (first, end time.Duration, err error) {
	command, err := c.nodectlCommand(ctx, verb)
	if err != nil {
		return 0, 0, err
	}
	output, err := command.StdoutPipe()
	command.Dir, command.Stderr = c.dir, command.Stdout
	began := time.Now()
	if err := errors.Join(err, command.Start()); err != nil {
		return 0, 0, err
	}
	var text string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if text += lines.Text() + "\n"; first == 0 && strings.HasPrefix(lines.Text(), "So far") {
			first = time.Since(began)
		}
	}
	if c.verbose {
		fmt.Print(text)
	}
	if command.Wait() == nil || first == 0 || !strings.Contains(text, "host "+dead+": connect") {
		err = fmt.Errorf("%s didn't show early results and then fail for %s: %s", verb, dead, text)
	}
	return first, time.Since(began), err
}
