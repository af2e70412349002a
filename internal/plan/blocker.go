package plan

// Blocker is a reason why some kind of work can't be done on a host.
type Blocker struct {
	Blocks Work
	Err    error
}

// Work is the kind of work that a blocker stops.
type Work uint8

// The kinds of work.
const (
	// BlocksAll is for a host that this file may not change at all, not even by a reset.
	BlocksAll Work = iota
	// BlocksApply is for a host that apply can't make match the file. It can still be wiped.
	BlocksApply
	// BlocksInstall stops an install or an upgrade.
	BlocksInstall
	// BlocksWipe is for a host where a wipe would delete someone else's data.
	BlocksWipe
)

// Block adds a blocker.
func (f *Facts) Block(work Work, err error) { f.Blockers = append(f.Blockers, Blocker{work, err}) }

// Blocking returns the errors of the blockers of one kind.
func (f *Facts) Blocking(work Work) []error {
	var errs []error
	for _, blocker := range f.Blockers {
		if blocker.Blocks == work {
			errs = append(errs, blocker.Err)
		}
	}
	return errs
}
