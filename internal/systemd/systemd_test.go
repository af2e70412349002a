package systemd

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const unit = `[Unit]
ExecStart=/not/in/service
[Service]
Environment="A=1 2" B=%%x C=replaced
ExecStart=/reset
ExecStart=
ExecStart=/usr/bin/k0s worker \
# a comment inside
  --extra=--a\x20--b "--q=it's \"so\"" $A ${A} x$A $$A --name=%H $C $UNSET
Restart=always
`

const envFile = "# C=comment\r\n; too\nC = 'single \\ quoted' \"and \\\"double\\\"\nover lines\"\nD=bare \\\ncontinued  \nno assignment\nE=\n"

func TestCommandFollowsSystemd(t *testing.T) {
	service := Service{Units: []File{{"unit", unit}}, EnvFiles: []File{{"env", "C=\"--c='x y'\""}}, Hostname: "h.example"}
	require.Equal(t, []string{"/usr/bin/k0s", "worker", "--extra=--a --b", `--q=it's "so"`, "1", "2", "1 2", "x$A", "$A", "--name=h.example", "--c=x y"}, service.Command())
	require.Equal(t, "%x", service.Environment()["B"])
}

func TestEnvironmentFile(t *testing.T) {
	require.Equal(t, map[string]string{"C": "single \\ quotedand \"double\"\nover lines", "D": "bare continued", "E": ""},
		Service{EnvFiles: []File{{"env", envFile}}}.Environment())
}

func TestEditsLeaveTheRestAlone(t *testing.T) {
	require.Equal(t, strings.Replace(envFile, "D=bare \\\ncontinued  ", `D="new"`, 1), SetVariable(envFile, "D", "new"))
	require.Equal(t, "A=1\nB=\"2\"\n", SetVariable("A=1", "B", "2"))
	edited := Service{Units: []File{{"unit", unit}}}.WithExecStart([]string{"/bin/x", "a b"}).Units[0].Text
	before, _, _ := strings.Cut(unit, "ExecStart=/usr")
	require.Equal(t, before+"ExecStart=/bin/x \"a b\"\nRestart=always\n", edited)
}

func requireRoundTrip(t require.TestingT, words []string) {
	escaped := []string{"/bin/x", "$ARGS"}
	for _, word := range words {
		escaped = append(escaped, Literal(word))
	}
	environment := map[string]string{"VALUE": strings.Join(words, "")}
	service := Service{
		Units:    []File{{"unit", unit}, {"drop-in", EnvironmentDropIn(environment)}},
		EnvFiles: []File{{"env", SetVariable(envFile, "ARGS", JoinVariable(words))}},
	}.WithExecStart(escaped)
	require.Equal(t, append(append([]string{"/bin/x"}, words...), words...), service.Command())
	require.Equal(t, environment["VALUE"], service.Environment()["VALUE"])
}

func TestWordsArriveAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requireRoundTrip(t, rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("aH \t\n\"'\\$%{}`;#=é")))).Draw(t, "words"))
	})
}

func FuzzFiles(f *testing.F) {
	f.Add(unit)
	f.Add(envFile)
	f.Add("[Service]\nExecStart=\"\\u12 \\x \\")
	f.Fuzz(func(t *testing.T, text string) {
		service := Service{Units: []File{{"unit", text}}, EnvFiles: []File{{"env", text}}}
		service.Command()
		if words := service.ExecStart(); len(words) > 0 {
			require.Equal(t, words, service.WithExecStart(words).ExecStart())
		}
		requireRoundTrip(t, []string{text})
	})
}
