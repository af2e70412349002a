package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodectl/nodectl/config"
)

const (
	recordVersion = 1
	unnamedRecord = config.OwnPrefix + "record"
)

// Record is what one file wrote on a Node: each key with the mark of its value.
type Record map[config.Key]string

// storedRecord is a Record in its annotation. Users' Nodes hold this format,
// so any change to it needs a new version and a way to read the old one.
type storedRecord struct {
	Version     int               `json:"version"`
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      map[string]string `json:"taints,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// RecordKey is the annotation that holds the record of the file with that name.
func RecordKey(file string) string {
	switch {
	case file == "":
		return unnamedRecord
	case len(content.IsLabelKey(config.RecordPrefix+file)) > 0:
		return config.RecordPrefix + digest(file)
	}
	return config.RecordPrefix + file
}

// RecordOwner names, for a message, the file that a record's annotation belongs to.
func RecordOwner(annotation string) string {
	if annotation == unnamedRecord {
		return "a file with no name"
	}
	return "file " + strings.TrimPrefix(annotation, config.RecordPrefix)
}

// Records returns the readable records on a Node, and what is wrong with the others, by annotation.
func Records(node *corev1.Node) (records map[string]Record, damaged map[string]error) {
	records, damaged = map[string]Record{}, map[string]error{}
	for annotation, text := range node.Annotations {
		if annotation != unnamedRecord && !strings.HasPrefix(annotation, config.RecordPrefix) {
			continue
		}
		if record, err := parseRecord(text); err != nil {
			damaged[annotation] = err
		} else {
			records[annotation] = record
		}
	}
	return records, damaged
}

// Holds reports whether the record says that its file wrote this value.
func (r Record) Holds(key config.Key, value string) bool {
	recorded, found := r[key]
	return found && recorded == mark(key, value)
}

// mark keeps annotations, which can be large, from being stored twice.
func mark(key config.Key, value string) string {
	if key.Kind == config.Annotation {
		return digest(value)
	}
	return value
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func parseRecord(text string) (Record, error) {
	var stored storedRecord
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, err
	}
	if stored.Version != recordVersion {
		return nil, fmt.Errorf("it has version %d, and this nodectl reads version %d", stored.Version, recordVersion)
	}
	record := Record{}
	for name, value := range stored.Labels {
		record[config.Key{Kind: config.Label, Name: name}] = value
	}
	for taint, value := range stored.Taints {
		name, effect, _ := strings.Cut(taint, ":")
		record[config.Key{Kind: config.Taint, Name: name, Effect: effect}] = value
	}
	for name, value := range stored.Annotations {
		record[config.Key{Kind: config.Annotation, Name: name}] = value
	}
	return record, nil
}

// store writes the record to its annotation, or takes an empty one away.
func (r Record) store(annotations map[string]string, annotation string) {
	if len(r) == 0 {
		delete(annotations, annotation)
		return
	}
	byKind := map[config.Kind]map[string]string{config.Label: {}, config.Taint: {}, config.Annotation: {}}
	for key, value := range r {
		byKind[key.Kind][key.String()] = value
	}
	text, _ := json.Marshal(storedRecord{recordVersion, byKind[config.Label], byKind[config.Taint], byKind[config.Annotation]}) //nolint:errchkjson // strings always encode
	annotations[annotation] = string(text)
}
