package plan

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// needsUpgrade refuses downgrades and skipped minor versions.
func needsUpgrade(running, wanted string) (bool, error) {
	if wanted == "" || running == wanted {
		return false, nil
	}
	from, err := version.ParseSemantic(running)
	if err != nil {
		return false, fmt.Errorf("its version is unknown: %w", err)
	}
	to, err := version.ParseSemantic(wanted)
	if err != nil {
		return false, err
	}
	order, _ := to.Compare(running)
	// A distribution numbers its own releases in the build part, which semver doesn't order.
	if x, y := to.BuildMetadata(), from.BuildMetadata(); order == 0 && x != "" && y != "" {
		order = cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}
	switch {
	case order < 0:
		return false, fmt.Errorf("it runs %s, and %s would be a downgrade", running, wanted)
	case to.Major() != from.Major() || to.Minor() > from.Minor()+1:
		return false, fmt.Errorf("it runs %s, and %s would skip a minor version: go to v%d.%d first", running, wanted, from.Major(), from.Minor()+1)
	}
	return order > 0, nil
}
