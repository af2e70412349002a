package systemd

import "strings"

// span is the position of a setting in its file, without the line break.
type span struct{ start, end int }

func (s span) replace(text, with string) string { return text[:s.start] + with + text[s.end:] }

type assignment struct {
	name, value string
	span
}

// parseEnvFile reads an EnvironmentFile.
func parseEnvFile(text string) []assignment {
	var assignments []assignment
	for at := 0; at < len(text); {
		if strings.IndexByte(spaces, text[at]) >= 0 {
			at++
			continue
		}
		line := text[at:]
		if end := strings.IndexAny(line, "\r\n"); end >= 0 {
			line = line[:end]
		}
		name, _, isAssignment := strings.Cut(line, "=")
		if !isAssignment || line[0] == '#' || line[0] == ';' {
			at += len(line)
			continue
		}
		value, end := parseValue(text, at+len(name)+1)
		assignments = append(assignments, assignment{strings.TrimRight(name, spaces), value, span{at, end}})
		at = end
	}
	return assignments
}

// parseValue reads a value: first any quoted parts, and then, from the first unquoted byte, the rest of the line.
func parseValue(text string, at int) (value string, end int) {
	var read []byte
	kept := 0 // Trailing spaces are trimmed only after this many bytes.
	bare := false
	for ; at < len(text) && text[at] != '\n' && text[at] != '\r'; at++ {
		switch c := text[at]; {
		case !bare && (c == '"' || c == '\''):
			read, at = parseQuoted(read, text, at)
			kept = len(read)
		case c == '\\':
			if at++; at < len(text) && text[at] != '\n' && text[at] != '\r' {
				read = append(read, text[at])
			}
			bare, kept = true, len(read)
		case c != ' ' && c != '\t':
			read = append(read, c)
			bare, kept = true, len(read)
		case bare:
			read = append(read, c)
		}
	}
	return string(read[:kept]), min(at, len(text))
}

// parseQuoted reads from the opening quote at text[at], and returns where the closing one is.
func parseQuoted(read []byte, text string, at int) ([]byte, int) {
	quote := text[at]
	for at++; at < len(text) && text[at] != quote; at++ {
		if quote == '"' && text[at] == '\\' && at+1 < len(text) && strings.IndexByte("\"\\`$\n", text[at+1]) >= 0 {
			if at++; text[at] == '\n' {
				continue
			}
		}
		read = append(read, text[at])
	}
	return read, at
}

// Variable returns the value that an environment file gives a variable.
func Variable(text, name string) (value string, found bool) {
	last, found := lastAssignment(text, name)
	return last.value, found
}

func lastAssignment(text, name string) (last assignment, found bool) {
	for _, a := range parseEnvFile(text) {
		if a.name == name {
			last, found = a, true
		}
	}
	return last, found
}

// SetVariable returns the environment file with a new value for the variable.
func SetVariable(text, name, value string) string {
	line := name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value) + `"`
	if last, found := lastAssignment(text, name); found {
		return last.replace(text, line)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}
