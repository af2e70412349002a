package view

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// KeyRow explains why one key is on a Node, or isn't.
type KeyRow struct {
	Kind   string `json:"kind"`
	Key    string `json:"key"`
	Effect string `json:"effect,omitempty"`
	// Live and Flags are nil if the key is absent.
	Live     *string       `json:"live"`
	Declared []Declaration `json:"declared,omitempty"`
	Flags    *string       `json:"flags,omitempty"`
	Writers  []string      `json:"writers,omitempty"`
	// State is what apply would do about it, if anything.
	State string `json:"state,omitempty"`

	key config.Key
}

// Declaration is a line of the file that names a key.
type Declaration struct {
	Section string `json:"section"`
	Value   string `json:"value"`
	At      string `json:"at"`
	From    string `json:"from,omitempty"`
}

// Keys explains each key that a Node has, or that its file or its host's flags name.
func Keys(node *plan.Node, flags map[config.Key]string, writersOf func(config.Key) []string) []KeyRow {
	rows := map[config.Key]*KeyRow{}
	row := func(key config.Key) *KeyRow {
		if rows[key] == nil {
			rows[key] = &KeyRow{Kind: key.Kind.String(), Key: key.Name, Effect: key.Effect, key: key}
		}
		return rows[key]
	}
	records, _ := plan.Records(node.Node)
	for key, value := range plan.Values(node.Node) {
		if _, isRecord := records[key.Name]; isRecord {
			continue
		}
		row(key).Live, row(key).Writers = &value, writersOf(key)
		for _, annotation := range slices.Sorted(maps.Keys(records)) {
			if records[annotation].Holds(key, value) {
				row(key).Writers = append(row(key).Writers, "nodectl, from "+plan.RecordOwner(annotation))
			}
		}
	}
	for key, value := range flags {
		row(key).Flags = &value
	}
	for i, entries := range [][]config.Entry{node.Rules.Install, node.Rules.Apply, node.Rules.Delete} {
		for _, entry := range entries {
			declared := Declaration{[]string{"install", "apply", "delete"}[i], entry.Value, entry.Pos.String(), entry.From}
			row(entry.Key).Declared = append(row(entry.Key).Declared, declared)
		}
	}
	for _, missed := range node.MissedInstall() {
		row(missed.Key).State = "install acts only when a Node registers"
	}
	for _, change := range node.Changes {
		row(change.Key).State = "apply will " + string(change.Op) + " it"
	}
	for _, change := range node.Withheld {
		row(change.Key).State = "withheld, because the Node may belong to an unmatched host"
	}
	for _, leftover := range node.Leftovers {
		row(leftover.Key).State = strings.TrimSpace("a leftover "+string(leftover.Reason)) + ", which --prune removes"
	}
	return convert(slices.SortedFunc(maps.Keys(rows), config.Key.Compare), func(key config.Key) KeyRow { return *rows[key] })
}

func (p *page) keys(rows []KeyRow) {
	if len(rows) > 0 {
		p.gap()
	}
	for _, row := range rows {
		if row.Live == nil {
			p.linef(bold, "%s %s is absent", row.Kind, row.key)
		} else {
			p.linef(bold, "%s %s", row.Kind, row.key.With(shown(row.key, *row.Live)))
		}
		for _, declared := range row.Declared {
			what, from := row.key.With(shown(row.key, declared.Value)), ""
			if declared.Section == "delete" {
				what = row.key.String()
			}
			if declared.From != "" {
				from = ", from " + declared.From
			}
			p.linef(plain, "  %-8s %s at %s%s", declared.Section, what, declared.At, from)
		}
		if row.Flags != nil {
			p.linef(plain, "  %-8s %s", "flags", row.key.With(*row.Flags))
		}
		if len(row.Writers) > 0 {
			p.linef(dim, "  %-8s %s", "writers", strings.Join(row.Writers, "; "))
		}
		if row.State != "" {
			p.linef(yellow, "  %s", row.State)
		}
	}
}
