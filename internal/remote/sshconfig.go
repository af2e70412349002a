package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	systemSSHConfig = "/etc/ssh/ssh_config"
	maxIncludeDepth = 16
)

// sshConfig holds the user's and the system's ssh_config, in that order. rig's parser is not used because it
// discards a whole file that has one Match it doesn't know, and most Linux distributions ship such a file.
type sshConfig struct {
	home, localUser string
	blocks          []*block
}

// block holds the settings under one Host or Match line.
type block struct {
	conditions []condition // its own, and those around the Include that led to it
	settings   []setting
}

// condition is one criterion of a Match line. A Host line has the criterion originalhost.
type condition struct {
	criterion string
	negated   bool
	patterns  patterns
}

type setting struct {
	keyword string // as written
	values  []string
	source  string // file:line
	system  bool
}

func loadSSHConfig(home, systemFile string) (*sshConfig, error) {
	c := &sshConfig{home: home}
	if me, err := user.Current(); err == nil {
		c.localUser = me.Username
	}
	if home != "" {
		dir := filepath.Join(home, ".ssh")
		if err := (configReader{c, dir, false}).read(filepath.Join(dir, "config"), nil, 0); err != nil {
			return nil, err
		}
	}
	return c, configReader{c, filepath.Dir(systemFile), true}.read(systemFile, nil, 0)
}

type configReader struct {
	*sshConfig
	dir    string // where relative includes start
	system bool
}

var (
	configLine = regexp.MustCompile(`^\s*(\w+)\s*=?(.*)`)
	configWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\ |\S)+`)
	wordEscape = regexp.MustCompile(`"([^"]*)"|'([^']*)'|\\( )`)
)

func configWords(text string) []string {
	var words []string
	for _, word := range configWord.FindAllString(text, -1) {
		if word[0] == '#' {
			break
		}
		words = append(words, wordEscape.ReplaceAllString(word, "$1$2$3"))
	}
	return words
}

func (r configReader) read(file string, outer []condition, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: Include is nested too deeply; does the file include itself?", file)
	}
	text, err := os.ReadFile(file)
	// Some distributions let only root read the system's drop-ins.
	if errors.Is(err, fs.ErrNotExist) || r.system && errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read ssh_config: %w", err)
	}
	current := r.open(outer)
	for i, line := range strings.Split(string(text), "\n") {
		parts := configLine.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		keyword, values := parts[1], configWords(parts[2])
		switch strings.ToLower(keyword) {
		case "host":
			current = r.open(slices.Concat(outer, []condition{{criterion: "originalhost", patterns: parsePatterns(values)}}))
		case "match":
			current = r.open(slices.Concat(outer, parseMatch(values)))
		case "include":
			if err := r.include(values, current.conditions, depth); err != nil {
				return err
			}
			current = r.open(current.conditions)
		default:
			if len(values) > 0 {
				current.settings = append(current.settings, setting{keyword, values, fmt.Sprintf("%s:%d", file, i+1), r.system})
			}
		}
	}
	return nil
}

func (r configReader) open(conditions []condition) *block {
	b := &block{conditions: conditions}
	r.blocks = append(r.blocks, b)
	return b
}

func (r configReader) include(globs []string, conditions []condition, depth int) error {
	for _, glob := range globs {
		if glob = r.expandHome(glob); !filepath.IsAbs(glob) {
			glob = filepath.Join(r.dir, glob)
		}
		files, err := filepath.Glob(glob)
		if err != nil {
			return fmt.Errorf("ssh_config: Include %s: %w", glob, err)
		}
		for _, file := range files {
			if err := r.read(file, conditions, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *sshConfig) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	return path
}

func parseMatch(words []string) []condition {
	var conditions []condition
	for i := 0; i < len(words); i++ {
		word, list, joined := strings.Cut(strings.ToLower(words[i]), "=")
		criterion, negated := strings.CutPrefix(word, "!")
		if !joined && i+1 < len(words) && !slices.Contains([]string{"all", "final", "canonical"}, criterion) {
			i++
			list = words[i]
		}
		conditions = append(conditions, condition{criterion, negated, parsePatterns(strings.Split(list, ","))})
	}
	return conditions
}
