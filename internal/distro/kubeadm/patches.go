package kubeadm

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

const kubeletTarget = "kubeletconfiguration"

var patchName = regexp.MustCompile(`^[^+]*(\+(strategic|merge|json))?\.(yaml|json)$`)

// patches are the files in a patches directory, by name.
type patches map[string]string

func patchesDir(spec *config.Kubeadm, kind string) string {
	if dir := document.Text(ofKind(spec.Config, kind), "patches", "directory"); dir != "" {
		return path.Clean(dir)
	}
	return ""
}

// patchesIn returns what a directory on the host holds once the declared files are there.
func (k *kubeadm) patchesIn(dir string) (patches, error) {
	found := patches{}
	for section, text := range k.Report {
		if file, isPatch := strings.CutPrefix(section, "patch "); isPatch && path.Dir(file) == dir {
			found[path.Base(file)] = text
		}
	}
	for _, file := range k.Facts.StaleFiles {
		if path.Dir(file.Dst) != dir {
			continue
		}
		text, known, err := host.LocalContent(file.File)
		if err != nil {
			return nil, err
		}
		if known {
			found[path.Base(file.Dst)] = text
		}
	}
	return found, nil
}

// of returns the names of a target's patches, in the order in which kubeadm applies them.
func (p patches) of(target string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(name string) bool { return !strings.HasPrefix(name, target) || !patchName.MatchString(name) })
}

// field identifies a target's patches in the host's note. It is empty if there are none.
func (p patches) field(target string) document.Field {
	var all string
	for _, name := range p.of(target) {
		all += name + "\n" + p[name]
	}
	if all == "" {
		return ""
	}
	return document.FieldOf("patches", target, host.Digest(all))
}

// apply returns a document with a target's patches, as kubeadm would apply them.
func (p patches) apply(target string, doc config.Document) (config.Document, error) {
	text := []byte(document.Show(doc))
	for _, name := range p.of(target) {
		reader := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(p[name])))
		for {
			patch, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				text, err = applyPatch(name, text, patch)
			}
			if err != nil {
				return nil, fmt.Errorf("the patch %s: %w", name, err)
			}
		}
	}
	return document.Parse(string(text)), nil
}

func applyPatch(name string, text, patch []byte) ([]byte, error) {
	patch, err := yaml.YAMLToJSON(patch)
	switch kind := patchName.FindStringSubmatch(name)[2]; {
	case err != nil || bytes.Equal(patch, []byte("null")):
		return text, err
	case kind == "json":
		operations, err := jsonpatch.DecodePatch(patch)
		if err != nil {
			return nil, err
		}
		return operations.Apply(text)
	case kind == "merge" || strings.HasPrefix(name, kubeletTarget): // The kubelet's config has no lists that merge.
		return jsonpatch.MergePatch(text, patch)
	}
	return strategicpatch.StrategicMergePatch(text, patch, corev1.Pod{})
}
