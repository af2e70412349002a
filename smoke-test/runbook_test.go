//go:build linux

package smoke

import "slices"

// runbook runs the commands of one section of the runbook, and returns what they printed.
func (u *user) runbook(heading string, examples ...string) string {
	u.t.Helper()
	return u.follow(readPage(u.t, "runbook.md", examples...), heading)
}

// agreeing is the same user, who says yes to every question and whose kubectl uses admin.conf.
func (u *user) agreeing() *user {
	agrees := *u
	agrees.env = slices.Concat(u.env, []string{"NODECTL_YES=true", "KUBECONFIG=admin.conf"})
	return &agrees
}
