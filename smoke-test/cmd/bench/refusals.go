//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// refusals times files that are nearly as large as a file may be, and pass a limit as late as they can.
func (b *bench) refusals(ctx context.Context) error {
	hosts := hostsFile(400_000)
	bomb := "x-0: &a0 [a]\n" + lines(11, func(i int) string {
		return fmt.Sprintf("x-%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	})
	anchor := "x-a: &a\n" + lines(1000, func(i int) string { return fmt.Sprintf("  k%d: v", i) })
	merging := lines(10_001, func(i int) string { return fmt.Sprintf("    - {hostname: m%d, labels: {<<: *a}}", i) })
	var contenders []contender
	for _, file := range []struct{ name, text, refusal string }{
		{"nesting", hosts + "x-a: " + strings.Repeat("[", 200), "nested more than"},
		{"aliases", bomb + hosts + "  k0s: {config: {a: *a11}}", "aliases add more than"},
		{"merges", anchor + hosts + merging, "copy more than"},
		{"values", strings.Repeat("- !t a\n", len(hosts)/7), "keys and values"},
		{"size", hosts + hosts, "larger than"},
	} {
		if err := b.write(file.name+".yaml", file.text); err != nil {
			return err
		}
		c := just(file.name, func() *exec.Cmd { return b.local(ctx, b.nodectl, "validate", "-c", file.name+".yaml") })
		c.refusal = file.refusal
		contenders = append(contenders, c)
	}
	return b.race(fmt.Sprintf("refusing %d MiB", len(hosts)>>20), b.rounds, contenders...)
}
