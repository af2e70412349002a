package cmd

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/config/yamlfile"
	"github.com/nodectl/nodectl/internal/view"
)

// completeName is the hidden command that the shells call with the words typed so far. If it prints nothing, they complete file names.
const completeName = "__complete"

const (
	bashCompletion = `_nodectl() {
  local IFS=$'\n'
  COMPREPLY=($(nodectl __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _nodectl nodectl
`
	zshCompletion = `#compdef nodectl
_nodectl() {
  local -a found
  found=(${(f)"$(nodectl __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _nodectl ]]; then _nodectl "$@"; else compdef _nodectl nodectl; fi
`
	fishCompletion = `function __nodectl_complete
  set -l word (commandline -ct)
  set -l found (nodectl __complete (commandline -opc)[2..-1] "$word" 2>/dev/null)
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$word"; end
end
complete -c nodectl -f -a '(__nodectl_complete)'
`
)

func completionCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print the completion script for a shell",
		ArgsUsage:   "bash|zsh|fish",
		Description: examples("source <(nodectl completion bash)", "nodectl completion fish | source"),
		Before:      atMost(1),
		Action: func(c *cli.Context) error {
			script, known := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[c.Args().First()]
			if !known {
				return errors.New("name the shell: bash, zsh or fish")
			}
			_, err := io.WriteString(system.Out, script)
			return err
		},
	}
}

func completeCommand(system System) *cli.Command {
	return &cli.Command{
		Name: completeName, Hidden: true, SkipFlagParsing: true,
		Action: func(c *cli.Context) error {
			// Bash splits --flag=value into three words.
			words := slices.DeleteFunc(c.Args().Slice(), func(word string) bool { return word == "=" })
			if len(words) == 0 {
				return nil
			}
			before, word := words[:len(words)-1], words[len(words)-1]
			listed := word[:strings.LastIndex(word, ",")+1]
			var found strings.Builder
			for _, candidate := range candidates(c.App, system, before, word) {
				if strings.HasPrefix(listed+candidate, word) {
					found.WriteString(view.Clean(listed+candidate) + "\n")
				}
			}
			_, err := io.WriteString(system.Out, found.String())
			return err
		},
	}
}

func candidates(app *cli.App, system System, before []string, word string) (names []string) {
	if len(before) == 0 {
		for _, command := range app.VisibleCommands() {
			names = append(names, command.Name)
		}
		return names
	}
	switch command, previous := app.Command(before[0]), before[len(before)-1]; {
	case command == nil:
	case previous == "-o" || previous == "--output":
		if slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return strings.Contains(flag.String(), "markdown") }) {
			return []string{"text", "json", "markdown"}
		}
		return []string{"text", "json"}
	case previous == "--limit":
		names = declaredNames(system, before)
		if strings.HasPrefix(word[strings.LastIndex(word, ",")+1:], "!") {
			for i := range names {
				names[i] = "!" + names[i]
			}
		}
	case takesValue(app, previous) && strings.HasPrefix(previous, "-"):
	case strings.HasPrefix(word, "-"):
		for _, flag := range command.VisibleFlags() {
			names = append(names, "--"+flag.Names()[0])
		}
	case command.Name == "status":
		return declaredNames(system, before)
	case command.Name == "completion":
		return []string{"bash", "fish", "zsh"}
	}
	return names
}

// declaredNames returns the groups and hosts of the file that the command line names, if it loads.
func declaredNames(system System, words []string) (names []string) {
	path := cmp.Or(system.Environ["NODECTL_CONFIG"], defaultConfig)
	for i, word := range words {
		if value, joined := strings.CutPrefix(word, "--config="); joined {
			path = value
		} else if (word == "-c" || word == "--config") && i+1 < len(words) {
			path = words[i+1]
		}
	}
	sources, err := yamlfile.Read([]string{path}, strings.NewReader(""))
	if err != nil {
		return nil
	}
	cluster, err := loader.Load(sources, system.Environ)
	if err != nil {
		return nil
	}
	for _, group := range cluster.Groups {
		names = append(names, group.Name)
	}
	for _, host := range cluster.Hosts {
		names = append(names, host.Name)
	}
	return names
}
