package watch

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// writesBeforeBackoff is how often a key is corrected at once. After that, another controller is probably changing it.
	writesBeforeBackoff = 3
	firstBackoff        = 5 * time.Second
	maxBackoff          = 10 * time.Minute
	// forgetAfter is how long a key must keep its value after a back-off for its count to start again.
	forgetAfter = time.Minute
)

// writeHistory counts the recent writes to each Node, to find keys that something keeps changing back.
type writeHistory map[string]map[write]writeCount

// write is one value for one key on one Node. A new value in the file, or a new Node of the same name, is another write.
type write struct {
	uid     types.UID
	key     config.Key
	deletes bool
	value   string
}

type writeCount struct {
	count int
	last  time.Time
}

func writeOf(n *plan.Node, change plan.Change) write {
	return write{uid: n.UID, key: change.Key, deletes: change.Op == plan.Delete, value: change.New}
}

// next returns when the key may be written again.
func (c writeCount) next() time.Time {
	if c.count < writesBeforeBackoff {
		return c.last
	}
	return c.last.Add(min(firstBackoff<<min(c.count-writesBeforeBackoff, 10), maxBackoff))
}

// add counts the changes of a patch.
func (h writeHistory) add(n *plan.Node) {
	if h[n.Name] == nil {
		h[n.Name] = map[write]writeCount{}
	}
	writes := h[n.Name]
	maps.DeleteFunc(writes, func(_ write, c writeCount) bool { return time.Since(c.next()) > forgetAfter })
	for _, change := range n.Changes {
		w := writeOf(n, change)
		writes[w] = writeCount{writes[w].count + 1, time.Now()}
	}
}

// backoff returns how long a change must still wait. It is zero or less if the change may be made now.
func (h writeHistory) backoff(n *plan.Node, change plan.Change) time.Duration {
	return time.Until(h[n.Name][writeOf(n, change)].next())
}
