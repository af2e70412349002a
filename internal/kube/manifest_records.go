package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// recordLabel marks the ConfigMaps in kube-system that hold the files' records, each under recordData.
	recordLabel   = config.OwnPrefix + "manifests"
	recordData    = "record"
	recordVersion = 1
)

// storedRecord is a record in its ConfigMap. Users' clusters hold this format, so any change to it needs a new version.
type storedRecord struct {
	Version int `json:"version"`
	plan.ManifestRecord
}

// Records returns each file's record of the objects that it applied, by the name of its ConfigMap.
func (m *Manifests) Records(ctx context.Context) (map[string]plan.ManifestRecord, error) {
	records := map[string]plan.ManifestRecord{}
	err := m.client.each(ctx, m.client.api.CoreV1().ConfigMaps(metav1.NamespaceSystem).List, metav1.ListOptions{LabelSelector: recordLabel},
		func() { clear(records) },
		func(configMap *corev1.ConfigMap) { records[configMap.Name] = parseRecord(configMap) })
	return records, err
}

func parseRecord(configMap *corev1.ConfigMap) plan.ManifestRecord {
	var stored storedRecord
	err := json.Unmarshal([]byte(configMap.Data[recordData]), &stored)
	if err == nil && stored.Version != recordVersion {
		err = fmt.Errorf("it has version %d, and this nodectl reads version %d", stored.Version, recordVersion)
	}
	if err != nil {
		return plan.ManifestRecord{Err: fmt.Errorf("the record in ConfigMap kube-system/%s is unreadable (%w): delete it to start a new one", configMap.Name, err)}
	}
	return stored.ManifestRecord
}

// EditRecord changes a record as it is now, so that it loses nothing that another run has added. An empty record is deleted.
func (m *Manifests) EditRecord(ctx context.Context, edit plan.RecordEdit) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, raced, func() error {
		return m.do(ctx, func(ctx context.Context) error { return m.editRecord(ctx, edit) })
	})
	if err != nil {
		return fmt.Errorf("recording the file's objects: %w", err)
	}
	return nil
}

func (m *Manifests) editRecord(ctx context.Context, edit plan.RecordEdit) error {
	configMaps, name := m.client.api.CoreV1().ConfigMaps(metav1.NamespaceSystem), plan.ManifestRecordName(edit.Owner)
	var record plan.ManifestRecord
	configMap, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	exists := !apierrors.IsNotFound(err)
	switch {
	case !exists:
		configMap = &corev1.ConfigMap{Name: name}
	case err != nil:
		return err
	default:
		record = parseRecord(configMap)
	}
	record, before := record.With(edit), configMap.Data[recordData]
	text, err := json.Marshal(storedRecord{recordVersion, record})
	if err := errors.Join(record.Err, err); err != nil {
		return err
	}
	configMap.Data = map[string]string{recordData: string(text)}
	metav1.SetMetaDataLabel(&configMap.ObjectMeta, recordLabel, "record")
	switch empty := len(record.Objects)+len(record.TakenOver) == 0; {
	case empty && exists:
		err = configMaps.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(configMap.ResourceVersion))
	case empty || before == string(text):
	case exists:
		_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
	default:
		_, err = configMaps.Create(ctx, configMap, metav1.CreateOptions{})
	}
	return err
}
