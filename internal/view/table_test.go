package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStatusFits80Columns(t *testing.T) {
	row := FleetRow{
		Host: "198.51.100.200", Node: "control-plane-01", Role: "controller+worker", Groups: []string{"storage", "zone-a"},
		Version: "v1.34.3+k0s.0", Ready: "yes,cordoned", Drift: "to upgrade", controller: true,
	}
	var narrow, piped strings.Builder
	require.NoError(t, Style{Width: 80}.Status(&narrow, Status{Fleet: []FleetRow{row}}))
	for line := range strings.Lines(narrow.String()) {
		require.LessOrEqual(t, len(line), 81, line)
	}
	require.Contains(t, narrow.String(), "Left out to fit: GROUPS, ROLE.")
	require.Contains(t, narrow.String(), "CERTS EXPIRE")
	require.NoError(t, Style{}.Status(&piped, Status{Fleet: []FleetRow{row}}))
	require.Contains(t, piped.String(), "storage,zone-a")
}
