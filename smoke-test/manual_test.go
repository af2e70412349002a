//go:build linux

package smoke

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// page is a page of the manual whose instructions a test follows.
type page string

// readPage reads a page under docs. The examples are pairs: a text on the page, such as an address, and what the test has in its place.
func readPage(t *testing.T, name string, examples ...string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "docs", name))
	require.NoError(t, err)
	return page(strings.NewReplacer(examples...).Replace(string(text)))
}

// block is a fenced block of a page.
type block struct{ language, text string }

// instructions returns the sh and diff blocks between a heading and the next one.
func (p page) instructions(heading string) (blocks []block) {
	var current string
	for _, match := range regexp.MustCompile("(?ms)^#+ ([^\n]+)$|^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(string(p), -1) {
		switch title, language := match[1], match[2]; {
		case title != "":
			current = title
		case current == heading && (language == "sh" || language == "diff"):
			blocks = append(blocks, block{language, match[3]})
		}
	}
	return blocks
}

// follow does what a section says, and returns what its commands printed. It runs each sh block, and applies each diff block to cluster.yaml.
func (u *user) follow(p page, heading string) (stdout string) {
	u.t.Helper()
	blocks := p.instructions(heading)
	require.NotEmpty(u.t, blocks, "no instructions under %q", heading)
	for _, b := range blocks {
		if b.language == "diff" {
			u.applyDiff(b.text)
		} else {
			stdout += u.shell(b.text)
		}
	}
	return stdout
}

// shell runs commands with nodectl on the PATH, and requires that each succeeds. The test's addresses must have replaced the manual's.
func (u *user) shell(script string) (stdout string) {
	u.t.Helper()
	require.NotRegexp(u.t, `192\.0\.2\.|198\.51\.100\.|203\.0\.113\.|2001:db8:`, script)
	p := &process{Cmd: u.command(u.t.Context(), "sh", "-ec", `PATH=$0:$PATH; `+script, filepath.Dir(suite.binary)), t: u.t}
	p.Env = append(append(p.Env, "GORACE=atexit_sleep_ms=0"), u.env...)
	p.Dir, p.Stdout, p.Stderr, p.WaitDelay = u.dir, &p.stdout, &p.stderr, time.Second
	began := time.Now()
	require.NoError(u.t, p.Start())
	r := p.wait()
	u.t.Logf("%s(%.1fs): %s", script, time.Since(began).Seconds(), r)
	require.Zero(u.t, r.code, script)
	return r.stdout
}

// applyDiff edits cluster.yaml. Each line of the diff starts with "+", "-" or a space.
func (u *user) applyDiff(diff string) {
	u.t.Helper()
	var before, after string
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	u.replaceInFile(before, after)
}

// replaceInFile replaces a text that cluster.yaml has exactly once.
func (u *user) replaceInFile(before, after string) {
	u.t.Helper()
	text, err := os.ReadFile(u.path("cluster.yaml"))
	require.NoError(u.t, err)
	require.Equal(u.t, 1, strings.Count(string(text), before), "%q in:\n%s", before, text)
	u.writeFile("cluster.yaml", strings.Replace(string(text), before, after, 1))
}

func TestAPageIsFollowedByHeading(t *testing.T) {
	u := &user{t: t, dir: t.TempDir(), command: exec.CommandContext}
	p := page(strings.ReplaceAll(`# Title
'''sh
false
'''
## Edit
'''sh
# This is no heading.
printf 'a\nb\n' > cluster.yaml
'''
'''text
false
'''
'''diff
 a
-b
+c
'''
'''sh
cat cluster.yaml
command -v nodectl
'''
## Next
'''sh
false
'''
`, "'''", "```"))
	require.Equal(t, "a\nc\n"+suite.binary+"\n", u.follow(p, "Edit"))
	require.Contains(t, readPage(t, "backup.md", "192.0.2.10", "h1").instructions("Backup and restore")[0].text, "--from-host h1")
}
