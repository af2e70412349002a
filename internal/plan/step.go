package plan

import "fmt"

// hostConsent says what in the hosts' plans needs a yes.
func (p *Plan) hostConsent() []string {
	var asks []string
	ask := func(n int, format, noun string) {
		if n > 0 {
			asks = append(asks, fmt.Sprintf(format, Count(n, noun)))
		}
	}
	installs := func(test func(*Host) bool) int { return len(p.Taking(Init, Join).Where(test)) }
	ask(len(p.Taking(Restart)), "restarts %s", "host")
	ask(len(p.Taking(Upgrade)), "upgrades %s", "host")
	ask(len(p.Taking(Remove)), "removes %s", "host")
	ask(len(p.Taking(Wipe)), "wipes %s", "host")
	ask(installs(func(h *Host) bool { return h.Facts.WipesFirst }), "wipes a failed install from %s", "host")
	ask(installs(func(h *Host) bool { return h.Facts.RestartsRuntime }), "restarts the container runtime of %s", "host")
	ask(installs((*Host).ReplacesNode), "replaces %s", "Ready Node")
	return asks
}
