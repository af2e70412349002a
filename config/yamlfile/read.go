package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nodectl/nodectl/config"
)

// decodeText returns UTF-8 or UTF-16 text as UTF-8, without a byte-order mark. The parser reports invalid text.
func decodeText(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text)
}

// Read reads files, globs and the YAML files under directories, each file once. The path - is stdin. In
// directories it also reads the files with the other extensions.
func Read(paths []string, stdin io.Reader, extensions ...string) ([]config.Source, error) {
	var sources []config.Source
	seen := map[string]bool{}
	room := MaxSize
	for _, path := range paths {
		matches := []Match{{Path: path}}
		if path != "-" {
			var err error
			if matches, err = FindDocuments(path, extensions...); err != nil {
				return nil, err
			}
		}
		for _, m := range matches {
			if seen[filepath.Clean(m.Path)] {
				continue
			}
			seen[filepath.Clean(m.Path)] = true
			source, err := ReadFile(m.Path, stdin, room)
			if err != nil {
				return nil, err
			}
			room -= len(source.Data)
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 {
		return nil, errors.New("no cluster file was named")
	}
	return sources, nil
}

// ReadFile reads one file of at most room bytes. The path - is stdin.
func ReadFile(path string, stdin io.Reader, room int) (config.Source, error) {
	source, reader := config.Source{Name: "<stdin>"}, stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return config.Source{}, err
		}
		defer func() { _ = file.Close() }()
		source, reader = config.Source{Name: path}, file
		// A pipe, such as <(command), has no directory of its own.
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			source.Dir = filepath.Dir(path)
		}
	}
	data, err := io.ReadAll(io.LimitReader(reader, int64(room)+1))
	if source.Data = data; err == nil && len(data) > room {
		err = ErrTooLarge
	}
	if err != nil {
		return config.Source{}, fmt.Errorf("read %s: %w", source.Name, err)
	}
	source.Dir, err = filepath.Abs(source.Dir)
	return source, err
}
