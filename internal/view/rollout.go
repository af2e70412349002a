package view

import (
	"fmt"

	"github.com/nodectl/nodectl/internal/plan"
)

type jsonWave struct {
	Hosts  []string `json:"hosts"`
	Window int      `json:"window"`
	Label  string   `json:"label,omitempty"`
}

func waveJSON(w plan.Wave) jsonWave { return jsonWave{hostNames(w.Hosts), w.Window, w.Label} }

func hostNames(hosts plan.Hosts) []string {
	return convert(hosts, func(h *plan.Host) string { return h.Name })
}

// rollout writes the order in which workers are disrupted, if there is more than one wave.
func (p *page) rollout(waves []plan.Wave) {
	if len(waves) < 2 {
		return
	}
	p.gap()
	p.linef(bold, "Order of workers")
	for i, wave := range waves {
		text := fmt.Sprintf("%d at a time: %s", wave.Window, plan.Some(hostNames(wave.Hosts), shownNames))
		if wave.Label != "" {
			text = wave.Label + ", " + text
		}
		p.paragraph(plain, fmt.Sprintf("  %d. ", i+1), text)
	}
}
