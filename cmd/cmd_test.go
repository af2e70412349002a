package cmd

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

const twoHosts = `spec: {groups: [{name: gpu}], hosts: [{hostname: node-1}, {hostname: node-2, groups: [gpu]}]}`

func run(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code = Run(t.Context(), append([]string{"nodectl"}, args...), System{In: strings.NewReader(stdin), Out: &out, Err: &errs, Environ: config.ParseEnviron(os.Environ())})
	return code, out.String(), errs.String()
}

func TestFlagsWorkAnywhere(t *testing.T) {
	for _, line := range []string{"validate -c - -o text", "-c - validate", "--debug validate --config=-"} {
		code, stdout, stderr := run(t, twoHosts, strings.Fields(line)...)
		require.Zero(t, code, stderr)
		require.Equal(t, "Valid: 2 hosts, 1 group.\n", stdout)
	}
	_, stdout, _ := run(t, "", "init", "192.0.2.1", "--k0s", "192.0.2.2")
	require.Contains(t, stdout, "k0s:")
	require.Contains(t, stdout, "192.0.2.2")

	t.Setenv("NODECTL_CONFIG", "-")
	t.Setenv("NODECTL_OUTPUT", "json")
	_, stdout, _ = run(t, twoHosts, "validate")
	require.JSONEq(t, `{"version": 1, "command": "validate", "ok": true, "notices": [], "errors": []}`, stdout)
}

func TestMistakesAreExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"aply":                          `Did you mean "apply"?`,
		"apply --prnue":                 "not known: --prnue; see nodectl apply --help",
		"apply prod.yaml":               "write -c prod.yaml",
		"apply":                         "there is no cluster.yaml here",
		"apply -c":                      "needs an argument",
		"plan -o yaml":                  "text or json",
		"apply --no-redact":             "--no-redact is not supported",
		"plan -c - --limit [":           "--limit [",
		"reset -c -":                    "reset needs spec.kubeadm or spec.k0s",
		"apply -c - --evict-taint x":    "--evict-taint",
		"plan -c - --kubeconfig absent": "absent",
		"completion tcsh":               "bash, zsh or fish",
	} {
		code, _, stderr := run(t, twoHosts, strings.Fields(line)...)
		require.Equal(t, 1, code, line)
		require.Contains(t, stderr, want, line)
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	code, stdout, stderr := run(t, "spec:\n  hosts:\n    - {hostname: a, lables: []}\n    - {hostname: b, labels: [\"\\e[2J=1\"]}\n", "validate", "-c", "-", "-o", "json")
	require.Equal(t, 1, code)
	require.Regexp(t, `(?s)^Error: \S+:3:21: .*labels.*\nError: \S+:4:\d+: `, stderr)
	require.Contains(t, stdout, `"ok": false`)
	require.NotContains(t, stdout+stderr, "\x1b")
}

func TestInterruptWhileReadingStdin(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	silent, _ := io.Pipe()
	require.Equal(t, 130, Run(ctx, []string{"nodectl", "validate", "-c", "-"}, System{In: silent, Out: io.Discard, Err: io.Discard}))
}

func TestInterruptWhileParsing(t *testing.T) {
	long := "x-a: [" + strings.Repeat("a, ", 200_000) + "]"
	for _, command := range []string{"validate -c -", "import -"} {
		ctx, cancel := context.WithCancel(t.Context())
		stdin := io.MultiReader(strings.NewReader(long), atEOF(func() { time.AfterFunc(10*time.Millisecond, cancel) }))
		var errs strings.Builder
		require.Equal(t, 130, Run(ctx, strings.Fields("nodectl "+command), System{In: stdin, Out: io.Discard, Err: &errs}), command)
		require.NotContains(t, errs.String(), "no Node", "validate went on to its warning")
		require.NotContains(t, errs.String(), "no node group", "import went on to its error")
	}
}

type atEOF func()

func (do atEOF) Read([]byte) (int, error) {
	do()
	return 0, io.EOF
}

func TestEachCommandsHelpHasAnExampleAndFits(t *testing.T) {
	for _, command := range newApp(System{}).VisibleCommands() {
		code, stdout, _ := run(t, "", command.Name, "--help")
		require.Zero(t, code)
		require.Regexp(t, `Examples:\n.*nodectl `+command.Name, stdout)
		for line := range strings.Lines(stdout) {
			require.LessOrEqual(t, len(line), 81, line)
		}
	}
}

func TestStarterFilesValidate(t *testing.T) {
	for _, line := range []string{"init", "init --k0s", "init -C 3 a.example.com b.example.com ops@c.example.com:2222 [2001:db8::1]"} {
		_, file, _ := run(t, "", strings.Fields(line)...)
		code, _, stderr := run(t, file, "validate", "-c", "-")
		require.Zero(t, code, stderr)
	}
}

func TestCompletion(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.yaml")
	require.NoError(t, os.WriteFile(file, []byte(twoHosts), 0o600))
	for line, want := range map[string]string{
		"va":                                    "validate\n",
		"apply --pr":                            "--prune\n",
		"apply -c ":                             "",
		"plan -o ":                              "text\njson\nmarkdown\n",
		"status -o ":                            "text\njson\n",
		"apply -c " + file + " --limit gpu,!n":  "gpu,!node-1\ngpu,!node-2\n",
		"apply -c " + file + " --limit ":        "gpu\nnode-1\nnode-2\n",
		"apply -c " + file + " --limit = gpu,n": "gpu,node-1\ngpu,node-2\n",
	} {
		_, stdout, _ := run(t, "", append([]string{completeName}, strings.Split(line, " ")...)...)
		require.Equal(t, want, stdout, line)
	}
}

func TestImportReadsEveryFile(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.json", []byte(`{"nodegroupName": "web"}`), 0o600))
	require.NoError(t, os.WriteFile("b.yaml", []byte(`nodegroupName: batch`), 0o600))
	for _, line := range []string{"import a.json b.yaml", "import .", "import *"} {
		code, stdout, stderr := run(t, "", strings.Fields(line)...)
		require.Zero(t, code, stderr)
		require.Regexp(t, `(?s)name: batch.*name: web`, stdout, line)
	}
}

func TestInClusterNeverFallsBackToAKubeconfig(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(`{current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	code, _, stderr := run(t, twoHosts, "watch", "-c", "-", "--in-cluster")
	require.Equal(t, 1, code)
	require.Contains(t, stderr, "--in-cluster works only in a pod")
}

func TestOnlyAMistypedHarmlessCommandIsSuggested(t *testing.T) {
	for typed, want := range map[string]string{
		"aply": "apply", "appyl": "apply", "Plan": "plan", "stats": "status", "valid": "validate", "kubecfg": "",
		"rebot": "", "exce": "", "restart": "", "rest": "", "reste": "", "restor": "", "export": "", "patch": "", "start": "", "install": "", "x": "",
	} {
		for _, args := range [][]string{{typed}, {"help", typed}} {
			code, _, stderr := run(t, "", args...)
			require.Equal(t, 1, code, args)
			require.Contains(t, stderr, `there is no command "`+typed+`"`)
			if want == "" {
				require.NotContains(t, stderr, "Did you mean", args)
			} else {
				require.Contains(t, stderr, `Did you mean "`+want+`"?`)
			}
		}
	}
}
