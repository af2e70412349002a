package phase_test

import (
	"context"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

type simManifests struct{ *world }

func (w *world) Manifests() (phase.Manifests, error) { return simManifests{w}, nil }

func (s simManifests) Apply(ctx context.Context, _ plan.Manifest) error {
	return s.change(ctx, "apply manifest", func() {}, nil)
}

func (s simManifests) Delete(ctx context.Context, _ plan.Manifest) error {
	return s.change(ctx, "prune manifest", func() {}, nil)
}

func (s simManifests) EditRecord(ctx context.Context, _ plan.RecordEdit) error {
	return s.change(ctx, "record manifests", func() {}, nil)
}
