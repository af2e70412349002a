package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// varsFile is a file under group_vars or host_vars.
type varsFile struct {
	config.Source
	// root is the directory that holds group_vars or host_vars. kind is "group" or "host".
	root, kind string
	// entry is the file or directory that is named after the group or host. path is the file's full path.
	entry, path string
}

var varsPath = regexp.MustCompile(`^(.*/)(group|host)_vars/([^/]+)`)

func asVarsFile(source config.Source) (varsFile, bool) {
	full := filepath.ToSlash(filepath.Join(source.Dir, filepath.Base(source.Name)))
	parts := varsPath.FindStringSubmatch(full)
	if parts == nil {
		return varsFile{}, false
	}
	return varsFile{source, path.Clean(parts[1]), parts[2], parts[3], full}, true
}

// addVarsFiles gives each group and host the variables of its files. Like Ansible, it uses only the first
// of NAME, NAME.yml, NAME.yaml and NAME.json, and reads a directory in the order of its names.
func (in *input) addVarsFiles(files []varsFile) error {
	extensions := []string{"", ".yml", ".yaml", ".json"}
	slices.SortFunc(files, func(a, b varsFile) int { return slices.Compare(strings.Split(a.path, "/"), strings.Split(b.path, "/")) })
	byEntry := map[[2]string][]varsFile{}
	var elsewhere []string
	for _, f := range files {
		switch {
		case f.root != filepath.ToSlash(in.inventory.source.Dir):
			elsewhere = append(elsewhere, f.Name)
		case path.Base(f.path) == f.entry || slices.Contains(extensions, path.Ext(f.path)) && !strings.HasSuffix(f.path, "~"):
			byEntry[[2]string{f.kind, f.entry}] = append(byEntry[[2]string{f.kind, f.entry}], f)
		}
	}
	if elsewhere != nil {
		in.warnf("%s: left out, because only the group_vars and host_vars next to the inventory are read", someOf(elsewhere))
	}
	byKind := map[string]members{"group": in.inventory.groups, "host": in.inventory.hosts}
	for _, kind := range []string{"group", "host"} {
		for _, m := range byKind[kind].sorted() {
			var own []varsFile
			for _, extension := range slices.Backward(extensions) {
				if found := byEntry[[2]string{kind, m.name + extension}]; found != nil {
					own = found
				}
			}
			for _, f := range own {
				if err := in.readVarsFile(f.Source, m); err != nil {
					return readError(f.Name, err)
				}
			}
		}
	}
	return nil
}

func (in *input) readVarsFile(source config.Source, into *member) error {
	if bytes.HasPrefix(source.Data, []byte(vaultHeader)) {
		in.warnf("%s: left out, because it is encrypted with Ansible Vault; to include it, "+convertInventory, source.Name, argument(in.inventory.source.Name))
		return nil
	}
	if err := yamlfile.CheckSize([]config.Source{source}, yamlfile.MaxSyntax); err != nil {
		return err
	}
	var doc document
	if err := in.yamlDocuments(source)(&doc); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	vars, err := readVariables(doc)
	if err != nil {
		return fmt.Errorf("%w; if Ansible accepts this file, "+convertInventory, err, argument(in.inventory.source.Name))
	}
	maps.Copy(into.fileVars, vars)
	return nil
}
