package watch

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// freeWrites is how often a key is put right at once, before its changing looks like another controller's work.
	freeWrites   = 3
	firstBackoff = 5 * time.Second
	maxBackoff   = 10 * time.Minute
	// calm is how long past its back-off a key must hold to start afresh.
	calm = time.Minute
)

// flaps holds, by Node, the writes that may turn out to be a fight.
type flaps map[string]map[write]*flap

// write is one value for one key on one Node. Another value in the file, or a new Node of that name, starts afresh.
type write struct {
	uid   types.UID
	key   config.Key
	op    plan.Op
	value string
}

type flap struct {
	count int
	last  time.Time
}

func writeOf(n *plan.Node, change plan.Change) write {
	w := write{uid: n.UID, key: change.Key, value: change.New}
	if change.Op == plan.Delete {
		w.op = plan.Delete
	}
	return w
}

// until is when the key may be written again.
func (f *flap) until() time.Time {
	if f.count < freeWrites {
		return f.last
	}
	return f.last.Add(min(firstBackoff<<min(f.count-freeWrites, 10), maxBackoff))
}

func (f flaps) wrote(n *plan.Node) {
	if f[n.Name] == nil {
		f[n.Name] = map[write]*flap{}
	}
	writes := f[n.Name]
	for w, past := range writes {
		if time.Since(past.until()) > calm {
			delete(writes, w)
		}
	}
	for _, change := range n.Changes {
		w := writeOf(n, change)
		if writes[w] == nil {
			writes[w] = &flap{}
		}
		writes[w].count++
		writes[w].last = time.Now()
	}
}

func (f flaps) wait(n *plan.Node, change plan.Change) time.Duration {
	if past := f[n.Name][writeOf(n, change)]; past != nil {
		return time.Until(past.until())
	}
	return 0
}

// allowed leaves out of each plan the keys that need consent and those that are being fought over.
func (t *term) allowed(ctx context.Context, changed []*plan.Node) []*plan.Node {
	var unscheduling []string
	if !t.Yes {
		var err error
		if unscheduling, err = t.API.Unscheduling(ctx, changed); err != nil && ctx.Err() == nil {
			t.complain("", "the impact on DaemonSets is unknown: "+err.Error())
		}
		if err != nil && !kube.Forbidden(err) {
			for _, n := range changed {
				t.nodes.AddRateLimited(n.Name)
			}
			return nil
		}
	}
	var allowed []*plan.Node
	for _, n := range changed {
		n, err := n.Sparing(t.spared(n, slices.Contains(unscheduling, n.Name)))
		if err != nil {
			t.complain(n.Name, err.Error())
		} else if len(n.Changes) > 0 {
			allowed = append(allowed, n)
		}
	}
	return allowed
}

func (t *term) spared(n *plan.Node, unschedules bool) []config.Key {
	var keys []config.Key
	var unasked, fought []plan.Change
	for _, change := range n.Changes {
		switch wait := t.flaps.wait(n, change); {
		case !t.Yes && (change.NeedsConsent() || unschedules && change.Kind == config.Label):
			unasked = append(unasked, change)
		case wait > 0:
			fought = append(fought, change)
			t.Metrics.backoffs.Inc()
			t.nodes.AddAfter(n.Name, wait)
		default:
			continue
		}
		keys = append(keys, change.Key)
	}
	if len(unasked) > 0 {
		t.complain(n.Name, "leaving "+plan.Keys(unasked)+": that needs consent, which watch has only with --yes")
	}
	if len(fought) > 0 {
		t.complain(n.Name, "backing off from "+plan.Keys(fought)+": something keeps putting it back; nodectl status "+n.Name+" shows who")
	}
	return keys
}
