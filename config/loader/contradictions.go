package loader

import (
	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// checkContradictions refuses a key that one level gives two values, or both applies and deletes.
func (d *decoder) checkContradictions(pos config.Position, parts config.OwnRules) {
	for i, part := range parts {
		if !d.countCopies(pos, i) { // This limits the number of pairs.
			return
		}
		d.comparePair(part.Apply, part.Delete, d.checkClashes)
		for _, other := range parts[:i] {
			d.comparePair(part.Install, other.Install, d.checkValues)
			d.comparePair(part.Apply, other.Apply, d.checkValues)
			d.comparePair(part.Apply, other.Delete, d.checkClashes)
			d.comparePair(other.Apply, part.Delete, d.checkClashes)
		}
	}
}

// comparePair runs a check on two lists. Long lists are checked only for the first host that has both.
func (d *decoder) comparePair(a, b []config.Entry, check func(a, b []config.Entry)) {
	if min(len(a), len(b)) < longList {
		check(a, b)
		return
	}
	d.once([2]*config.Entry{&a[0], &b[0]}, func() bool {
		check(a, b)
		return true
	})
}

// checkClashes refuses a key that is both applied and deleted.
func (d *decoder) checkClashes(applied, deleted []config.Entry) {
	for a, del := range config.Clashes(applied, deleted) {
		d.errorf(del.Pos, "%s %s is deleted here and applied on line %d; keep one", a.Kind, a.Key, a.Pos.Line)
	}
}

// checkValues refuses a key that two lists give different values.
func (d *decoder) checkValues(a, b []config.Entry) {
	if len(a) > len(b) {
		a, b = b, a
	}
	for _, e := range a {
		if other := config.Find(b, e.Key); other != nil {
			d.checkSameValue(e, *other)
		}
	}
}

// checkSameValue refuses two entries of one key that have different values. It reports the later one.
func (d *decoder) checkSameValue(earlier, later config.Entry) {
	if earlier.Pos.Compare(later.Pos) > 0 {
		earlier, later = later, earlier
	}
	if earlier.Value != later.Value {
		d.errorf(later.Pos, "%s %s has two values, %s here and %s on line %d; keep one", later.Kind, later.Key, wording.Quote(later.Value), wording.Quote(earlier.Value), earlier.Pos.Line)
	}
}
