package distro

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// A setting that the file drops returns to its default only if nodectl wrote it, so nodectl lists the fields that it writes.
const (
	// RecordPath is the ConfigMap that lists them for the settings that the cluster stores.
	RecordPath = "/api/v1/namespaces/kube-system/configmaps/nodectl-settings"
	// installedNote lists those that a controller was installed with. It counts until that ConfigMap exists.
	installedNote = "/var/lib/nodectl/installed-settings"
)

// Objects reads and changes objects in the cluster's API, by their path.
type Objects interface {
	// ReadPath returns nil for an object that doesn't exist.
	ReadPath(ctx context.Context, path string) ([]byte, error)
	// PatchPath applies a JSON merge patch.
	PatchPath(ctx context.Context, path string, patch []byte) error
	CreateIn(ctx context.Context, collection string, object []byte) error
}

// Stored is the settings that a cluster keeps in its API, compared with the file.
type Stored struct {
	plan.Stored
	// Want is what the cluster stores, with the file laid over it.
	Want config.Document
	// Declared are the fields that the file sets, and Written those that nodectl has set before.
	Declared, Written []document.Field
	// Write makes the cluster store what the file says.
	Write func(context.Context) error
}

// Dropped returns the fields that return to their defaults.
func (s *Stored) Dropped() []document.Field { return document.Without(s.Written, s.Declared) }

// Differs notes a setting that the cluster stores with another value than the file wants.
func (s *Stored) Differs(name string, have, want any) {
	s.Settings = append(s.Settings, SettingOf(name, have, want))
}

// SettingOf returns a setting whose values are from a document. A list of one is shown as its item.
func SettingOf(name string, have, want any) plan.Setting {
	show := func(value any) string {
		if list, _ := value.([]any); len(list) == 1 {
			value = list[0]
		}
		return document.Show(value)
	}
	return plan.Setting{Name: name, Old: show(have), New: show(want)}
}

// Unchangeable returns the error for a setting that nodectl can't change after the install.
func Unchangeable(cluster *config.Cluster, name string, have, want any) error {
	return fmt.Errorf("%s, but that can't change after the install: put the old value back in the file", SettingOf(name, have, want).Describe(cluster))
}

// ReadObject returns the object at a path, or nil if there is none.
func ReadObject(ctx context.Context, api Objects, path string) (object config.Document, err error) {
	text, err := api.ReadPath(ctx, path)
	if err == nil && text != nil {
		err = json.Unmarshal(text, &object)
	}
	return object, err
}

// PatchObject applies a merge patch, unless it is empty.
func PatchObject(ctx context.Context, api Objects, path string, patch config.Document) error {
	if len(patch) == 0 {
		return nil
	}
	return api.PatchPath(ctx, path, []byte(document.Show(patch)))
}

// ParseFields reads a list of fields, as [FieldList] writes it.
func ParseFields(list string) []document.Field {
	var fields []document.Field
	for line := range strings.Lines(list) {
		fields = append(fields, document.Field(strings.TrimSuffix(line, "\n")))
	}
	return fields
}

// FieldList writes one field a line.
func FieldList(fields []document.Field) string {
	var list strings.Builder
	for _, field := range fields {
		list.WriteString(string(field) + "\n")
	}
	return list.String()
}

// NoteInstalled returns the edit that notes the fields that a controller is installed with.
func (b Base) NoteInstalled(fields []document.Field) []string {
	if old := b.Report["installed-settings"]; b.Role.IsController() && old != FieldList(fields) {
		return []string{installedNote, old, FieldList(fields)}
	}
	return nil
}

// WrittenFields returns the stored fields that nodectl wrote. record is the object at [RecordPath], or nil.
func WrittenFields(record config.Document, controllers []*host.Snapshot) []document.Field {
	if record != nil {
		return ParseFields(document.Text(record, "data", "fields"))
	}
	var fields []document.Field
	for _, controller := range controllers {
		fields = document.Union(fields, ParseFields(controller.Report["installed-settings"]))
	}
	return fields
}

// Store writes the settings that differ. The record lists both the old and the new fields
// meanwhile, so that the next run knows of them all if this one is interrupted.
func (s *Stored) Store(ctx context.Context, api Objects) error {
	if s.Err != nil || len(s.Refused) > 0 {
		return cmp.Or(append(slices.Clone(s.Refused), s.Err)...)
	}
	if err := writeRecord(ctx, api, document.Union(s.Written, s.Declared)); err != nil {
		return err
	}
	if err := s.Write(ctx); err != nil {
		return err
	}
	return writeRecord(ctx, api, s.Declared)
}

func writeRecord(ctx context.Context, api Objects, fields []document.Field) error {
	record := config.Document{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": config.Document{"name": path.Base(RecordPath)},
		"data": config.Document{"fields": FieldList(fields)},
	}
	switch old, err := api.ReadPath(ctx, RecordPath); {
	case err != nil:
		return err
	case old == nil:
		return api.CreateIn(ctx, path.Dir(RecordPath), []byte(document.Show(record)))
	}
	return PatchObject(ctx, api, RecordPath, record)
}
