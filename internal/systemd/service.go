package systemd

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// File is a file on a host. Text is empty where it doesn't exist.
type File struct {
	Path, Text string
}

// Service holds the files that define a service.
type Service struct {
	// Units are the unit file and then its drop-ins, in the order in which they apply.
	Units []File
	// EnvFiles are its EnvironmentFiles, in order.
	EnvFiles []File
	// Hostname is the value of %H.
	Hostname string
}

type setting struct {
	value string
	file  File
	span
}

// settings returns the values of a key in [Service] since the last empty one, which resets the list.
func (s Service) settings(key string) []setting {
	var found []setting
	for _, file := range s.Units {
		section := ""
		for at := 0; at < len(file.Text); {
			line, where, next := logicalLine(file.Text, at)
			at = next
			name, value, _ := strings.Cut(line, "=")
			switch value = strings.Trim(value, spaces); {
			case strings.HasPrefix(line, "["):
				section = line
			case section != "[Service]" || strings.Trim(name, spaces) != key:
			case value == "":
				found = nil
			default:
				found = append(found, setting{value, file, where})
			}
		}
	}
	return found
}

// logicalLine joins a line with its continuation lines, and leaves out comments.
func logicalLine(text string, at int) (line string, where span, next int) {
	var joined strings.Builder
	where = span{at, at}
	for physical := range strings.Lines(text[at:]) {
		body := strings.TrimRight(physical, "\r\n")
		trimmed := strings.TrimLeft(body, spaces)
		where.end, at = at+len(body), at+len(physical)
		if strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			if joined.Len() == 0 {
				break
			}
			continue
		}
		if backslashes := len(body) - len(strings.TrimRight(body, `\`)); backslashes%2 == 0 {
			joined.WriteString(body)
			break
		}
		joined.WriteString(body[:len(body)-1] + " ")
	}
	return strings.Trim(joined.String(), spaces), where, at
}

// Environment returns the service's variables. Those from EnvironmentFiles override those from units.
func (s Service) Environment() map[string]string {
	environment := map[string]string{}
	for _, line := range s.settings("Environment") {
		for _, word := range split(line.value, true) {
			if name, value, found := strings.Cut(s.specifiers(word), "="); found {
				environment[name] = value
			}
		}
	}
	for _, file := range s.EnvFiles {
		for _, a := range parseEnvFile(file.Text) {
			environment[a.name] = a.value
		}
	}
	return environment
}

// ExecStart returns the words of the command, with variables and specifiers as they are written.
func (s Service) ExecStart() []string {
	lines := s.settings("ExecStart")
	if len(lines) == 0 {
		return nil
	}
	return split(lines[len(lines)-1].value, true)
}

// Command returns the arguments that the process would start with.
func (s Service) Command() []string {
	environment := s.Environment()
	var command []string
	for _, word := range s.ExecStart() {
		word = s.specifiers(word)
		if name, isVariable := strings.CutPrefix(word, "$"); isVariable && !strings.HasPrefix(name, "{") && !strings.HasPrefix(name, "$") {
			command = append(command, SplitVariable(environment[name])...)
			continue
		}
		command = append(command, os.Expand(word, func(name string) string {
			switch {
			case name == "$":
				return "$"
			case strings.Contains(word, "${"+name+"}"):
				return environment[name]
			}
			return "$" + name // Inside a word, only braces make a variable.
		}))
	}
	return command
}

func (s Service) specifiers(word string) string {
	if !strings.Contains(word, "%") {
		return word
	}
	short, _, _ := strings.Cut(s.Hostname, ".")
	return strings.NewReplacer("%%", "%", "%H", s.Hostname, "%l", short).Replace(word)
}

// WithExecStart returns the service with a new command. The service must already have an ExecStart.
func (s Service) WithExecStart(words []string) Service {
	lines := s.settings("ExecStart")
	last := lines[len(lines)-1]
	return s.With(File{last.file.Path, last.replace(last.file.Text, ExecStartLine(words))})
}

// With returns the service with new text in one of its files.
func (s Service) With(edited File) Service {
	s.Units, s.EnvFiles = slices.Clone(s.Units), slices.Clone(s.EnvFiles)
	for _, files := range [][]File{s.Units, s.EnvFiles} {
		for i := range files {
			if files[i].Path == edited.Path {
				files[i] = edited
			}
		}
	}
	return s
}

// Files returns the unit files and then the environment files.
func (s Service) Files() []File { return slices.Concat(s.Units, s.EnvFiles) }

// ExecStartLine returns the ExecStart setting for a command.
func ExecStartLine(words []string) string { return "ExecStart=" + joinCommand(words) }

// EnvironmentDropIn returns the text of a drop-in that sets the variables.
func EnvironmentDropIn(environment map[string]string) string {
	var text strings.Builder
	text.WriteString("[Service]\n")
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		text.WriteString("Environment=" + joinCommand([]string{strings.ReplaceAll(name+"="+environment[name], "%", "%%")}) + "\n")
	}
	return text.String()
}
