//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// limits validates the files that take the most memory without being refused before they are parsed.
func (b *bench) limits(ctx context.Context) error {
	const object = "spec:\n---\napiVersion: v1\nkind: A\nmetadata: {name: a}\na: "
	merging := func(hosts int) string {
		return "x-a: &a\n" + lines(2000, func(i int) string { return fmt.Sprintf("  k%d: v", i) }) + "spec:\n  hosts:\n" +
			lines(hosts, func(i int) string { return fmt.Sprintf("    - {hostname: m%d, labels: {<<: *a}}", i) })
	}
	var contenders []contender
	for _, file := range []struct{ name, text, refusal string }{
		{"keys", "x-a: {" + strings.Repeat("a,", 1_999_000) + "}", ""},
		{"maps", object + "[" + strings.Repeat("{a},", 999_000) + "]", ""},
		{"hosts", hostsFile(80_000), ""},
		{"aliased hosts", "x-a: &a {ssh: {address: a}}\nspec: {hosts: [" + strings.Repeat("*a,", 599_000) + "]}", "has the address of"},
		{"merges", merging(2950), ""},
		{"text", object + strings.Repeat("a", 63<<20), ""},
	} {
		path := strings.ReplaceAll(file.name, " ", "-") + ".yaml"
		if err := b.write(path, file.text); err != nil {
			return err
		}
		c := just(file.name, func() *exec.Cmd { return b.local(ctx, b.nodectl, "validate", "-c", path) })
		c.refusal = file.refusal
		contenders = append(contenders, c)
	}
	return b.race("validate, at the limits", 1, contenders...)
}
