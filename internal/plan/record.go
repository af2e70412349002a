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

// Record is what one file wrote on a Node: each key with its recorded value.
type Record map[config.Key]string

// storedRecord is a Record in its annotation. Users' Nodes hold this format,
// so any change to it needs a new version and a way to read the old one.
type storedRecord struct {
	Version     int               `json:"version"`
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      map[string]string `json:"taints,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// RecordKey returns the annotation that holds the record of the file with that name.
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
	return "file " + recordName(annotation)
}

// recordName returns the name by which --take-over finds a record's annotation.
func recordName(annotation string) string { return strings.TrimPrefix(annotation, config.RecordPrefix) }

func isRecord(annotation string) bool {
	return annotation == unnamedRecord || strings.HasPrefix(annotation, config.RecordPrefix)
}

// Records returns the readable records on a Node, and what is wrong with the others, by annotation.
func Records(node *corev1.Node) (records map[string]Record, damaged map[string]error) {
	records, damaged = map[string]Record{}, map[string]error{}
	for annotation, text := range node.Annotations {
		if !isRecord(annotation) {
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
	return found && recorded == recordedValue(key, value)
}

// current returns the part of the record whose keys still have their recorded values on the Node.
func (r Record) current(node *corev1.Node) Record {
	current := make(Record, len(r))
	for key, recorded := range r {
		if value, present := Value(node, key); present && r.Holds(key, value) {
			current[key] = recorded
		}
	}
	return current
}

// recordedValue returns what a record stores for a value. For an annotation, which can be large, that is a digest.
func recordedValue(key config.Key, value string) string {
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

// store writes the record to its annotation, or deletes the annotation if the record is empty.
func (r Record) store(annotations map[string]string, annotation string) {
	if len(r) == 0 {
		delete(annotations, annotation)
		return
	}
	annotations[annotation] = string(r.text())
}

func (r Record) text() []byte {
	byKind := map[config.Kind]map[string]string{config.Label: {}, config.Taint: {}, config.Annotation: {}}
	for key, value := range r {
		byKind[key.Kind][key.String()] = value
	}
	text, _ := json.Marshal(storedRecord{recordVersion, byKind[config.Label], byKind[config.Taint], byKind[config.Annotation]}) //nolint:errchkjson // strings always encode
	return text
}
