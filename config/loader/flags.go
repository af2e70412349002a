package loader

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/shlex"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
	"github.com/nodectl/nodectl/internal/argv"
)

// installFlags holds one level's installFlags, split by where each flag belongs.
type installFlags struct {
	rest        []string
	entries     []config.Entry
	environment map[string]string
	// fields holds the k0s flags that repeat a field of the host.
	fields []placed[string]
}

func flagsShape() shape[installFlags] {
	return convert(list(place(anyText())), func(d *decoder, _ config.Position, items []placed[string]) installFlags {
		f := installFlags{environment: map[string]string{}}
		for _, flag := range d.splitFlags(items) {
			f.add(d, flag)
		}
		f.entries = d.sortEntries(f.entries)
		return f
	})
}

var flagPattern = regexp.MustCompile(`^--?[A-Za-z0-9][\w.-]*(=|$)`)

// splitFlags removes shell quoting and returns one item for each flag. Its messages never quote a value, which may
// be a secret.
func (d *decoder) splitFlags(items []placed[string]) []placed[string] {
	var flags []placed[string]
	for _, item := range items {
		// Aliases can make many hosts split the same long text.
		if !d.countCopies(item.pos, len(item.value)/32+splitCost*(strings.Count(item.value, " ")+strings.Count(item.value, ","))) {
			return nil
		}
		words, err := shellWords(item.value)
		if err != nil {
			d.errorf(item.pos, "%v", err)
		}
		for i, word := range words {
			if last := len(flags) - 1; last >= 0 {
				previous := &flags[last].value
				if joined := argv.Parse([]string{*previous, word}); len(joined) == 1 {
					*previous = joined[0]
					continue
				}
				if i > 0 && strings.HasSuffix(*previous, ",") && !strings.HasPrefix(word, "-") {
					*previous += word
					continue
				}
			}
			if !flagPattern.MatchString(word) {
				d.errorf(item.pos, "this contains a word that is not a flag; write --name=value, with quotes around a value that has spaces, and inside [ ] around an item that has commas")
				break
			}
			flags = append(flags, placed[string]{item.pos, word})
		}
	}
	return flags
}

func shellWords(text string) ([]string, error) {
	text = strings.TrimRight(text, "\n") // A folded block ends with a line break.
	if strings.ContainsFunc(text, unicode.IsControl) {
		return nil, errControl
	}
	if strings.ContainsAny(text, wording.CurlyQuotes) {
		return nil, errors.New(`this flag contains curly quotes; write straight ones (")`)
	}
	// shlex would read # as a comment, so NUL replaces it for now. The text has no NUL of its own.
	words, err := shlex.Split(strings.ReplaceAll(text, "#", "\x00"))
	if err != nil {
		return nil, errors.New("this flag has an open quote or ends in a backslash; close it")
	}
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "\x00", "#")
	}
	return words, nil
}

func (f *installFlags) add(d *decoder, flag placed[string]) {
	name, value := argv.Cut(flag.value)
	switch {
	case f.addEntries(d, flag):
	case name == argv.KubeletExtraArgs:
		f.addKubeletArgs(d, placed[string]{flag.pos, value})
	case d.distro == noDistro:
		d.errorf(flag.pos, "%s %s; without one, installFlags takes only labels and taints", name, d.distro.lacks(someDistro))
	case d.distro != k0sDistro && (name == "--env" || isFieldFlag(name)):
		d.errorf(flag.pos, "%s is a flag of k0s; under kubeadm, installFlags are the kubelet's", name)
	case d.distro == k0sDistro && (name == "--env" || name == "-e"):
		key, value, found := strings.Cut(value, "=")
		if !found {
			d.errorf(flag.pos, "%s takes NAME=value", name)
		} else if _, err := checkEnvironment(setting{key, value}); err != nil {
			d.errorf(flag.pos, "%v", err)
		}
		f.environment[key] = value
	case isFieldFlag(name):
		f.fields = append(f.fields, flag)
	default:
		f.rest = append(f.rest, flag.value)
	}
}

// addEntries adds the labels or taints in a flag, and reports whether it is that kind of flag.
func (f *installFlags) addEntries(d *decoder, flag placed[string]) bool {
	s := section{verb: config.InstallVerb}
	name, value, hasValue := strings.Cut(flag.value, "=")
	switch name {
	case "--labels", "--node-labels":
		s.kind = config.Label
	case "--taints", "--register-with-taints":
		s.kind = config.Taint
	default:
		return false
	}
	if !hasValue {
		d.errorf(flag.pos, "%s needs a value", name)
	}
	for item := range strings.SplitSeq(value, ",") {
		if strings.TrimSpace(item) != "" {
			key, value, _ := config.SplitEntry(s.kind, item)
			f.entries = s.appendEntry(d, f.entries, config.Entry{Key: key, Value: value, Pos: flag.pos})
		}
	}
	return true
}

// addKubeletArgs adds the flags inside --kubelet-extra-args. Only k0s keeps that wrapper.
func (f *installFlags) addKubeletArgs(d *decoder, args placed[string]) {
	var rest []string
	for _, flag := range d.splitFlags([]placed[string]{args}) {
		switch name, _ := argv.Cut(flag.value); {
		case name == argv.KubeletExtraArgs:
			d.errorf(flag.pos, "%s is inside itself; give it once", name)
		case d.distro != k0sDistro:
			f.add(d, flag)
		case f.addEntries(d, flag):
		case strings.Contains(flag.value, " "):
			d.errorf(flag.pos, "k0s splits %s at every space, so the value of %s can't contain a space", argv.KubeletExtraArgs, name)
		default:
			rest = append(rest, flag.value)
		}
	}
	if len(rest) > 0 {
		f.rest = append(f.rest, argv.KubeletExtraArgs+"="+strings.Join(rest, " "))
	}
}

func isFieldFlag(name string) bool {
	return slices.Contains([]string{"--enable-worker", "--single", "--no-taints", "--data-dir", "--kubelet-root-dir"}, name)
}

// moveToField sets the field that a flag repeats. own is the entry that has the flag.
func (d *decoder) moveToField(l *level, own patch[level], flag placed[string]) {
	name, value := argv.Cut(flag.value)
	conflict := func(field string, differs bool) {
		if differs && own.find(field) != nil {
			d.errorf(flag.pos, "%s contradicts %s; keep one", name, field)
		}
	}
	dir := func(field string, into *string) {
		if _, err := checkHostPath(d, value); err != nil {
			d.errorf(flag.pos, "%s: %v", name, err)
		}
		conflict(field, *into != "" && *into != value)
		*into = value
	}
	toggle := func(field string, into *bool) {
		on, err := strconv.ParseBool(value)
		if err != nil {
			d.errorf(flag.pos, "%s takes true, false or no value", name)
		}
		conflict(field, *into != on)
		*into = on
	}
	switch name {
	case "--data-dir":
		dir("dataDir", &l.host.DataDir)
	case "--kubelet-root-dir":
		dir("kubeletRootDir", &l.host.KubeletRootDir)
	case "--no-taints":
		toggle("noTaints", &l.host.NoTaints)
	case "--enable-worker":
		toggle("", &l.enableWorker)
	case "--single":
		toggle("", &l.single)
	}
}
