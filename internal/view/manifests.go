package view

import (
	"cmp"
	"slices"

	"github.com/nodectl/nodectl/internal/plan"
)

type jsonManifest struct {
	Name       string   `json:"name"`
	Op         plan.Op  `json:"op"`
	RecordOnly bool     `json:"recordOnly,omitempty"`
	Note       string   `json:"note,omitempty"`
	Diff       []string `json:"diff,omitempty"`
	Done       bool     `json:"done"`
}

type jsonLeftoverManifest struct {
	Name string `json:"name"`
	// Kept says why --prune doesn't delete it.
	Kept string `json:"kept,omitempty"`
}

func manifestsJSON(r Result) ([]jsonManifest, []jsonLeftoverManifest) {
	changed := convert(r.Plan.Manifests, func(m plan.Manifest) jsonManifest {
		return jsonManifest{m.Ref.String(), m.Op, m.RecordOnly, m.Note, m.Diff, r.Done[plan.ManifestSubject(m)]}
	})
	return changed, convert(r.Plan.LeftoverManifests, func(m plan.Manifest) jsonLeftoverManifest { return jsonLeftoverManifest{m.Ref.String(), m.Note} })
}

// manifests writes the objects that change, and then those that have left the file and stay.
func (p *page) manifests(planned *plan.Plan) {
	if len(planned.Manifests) > 0 {
		p.gap()
		p.linef(bold, "Manifests")
	}
	for _, m := range planned.Manifests {
		sign, c := signOf(m.Op)
		p.linef(c, "  %s %s", sign, withNote(m))
		p.diff(m.Diff)
	}
	if len(planned.LeftoverManifests) > 0 {
		p.gap()
		p.linef(bold, "Leftover objects, no longer in the file (--prune removes them)")
	}
	for _, m := range planned.LeftoverManifests {
		p.linef(plain, "  %s", withNote(m))
	}
}

func withNote(m plan.Manifest) string {
	if m.Note == "" {
		return m.Ref.String()
	}
	return m.Ref.String() + "  (" + m.Note + ")"
}

// ManifestRow is an object that is not as the file says.
type ManifestRow struct {
	Name string `json:"name"`
	// Drift is "missing", "differs", "record" or "leftover".
	Drift string `json:"drift"`
}

// ManifestDrift returns a row for each object that is not as the file says.
func ManifestDrift(p *plan.Plan) []ManifestRow {
	return convert(slices.Concat(p.Manifests, p.LeftoverManifests), func(m plan.Manifest) ManifestRow {
		if m.RecordOnly {
			return ManifestRow{m.Ref.String(), "record"}
		}
		return ManifestRow{m.Ref.String(), cmp.Or(map[plan.Op]string{plan.Add: "missing", plan.Update: "differs"}[m.Op], "leftover")}
	})
}

func (p *page) manifestDrift(rows []ManifestRow) {
	if len(rows) > 0 {
		p.gap()
		p.linef(bold, "Manifests")
	}
	for _, f := range foldBy(rows, func(row ManifestRow) (string, string) { return row.Name, row.Drift }) {
		p.paragraph(yellow, "  "+f.text+": ", plan.Some(f.names, shownNames))
	}
}
