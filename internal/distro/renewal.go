package distro

import "github.com/nodectl/nodectl/internal/plan"

// Renewal is a job that makes certificates again.
type Renewal struct {
	plan.Renewal
	// Token lets a worker's kubelet ask for a certificate. A controller signs its own.
	Token *JoinToken
	// NoWait only gets the host's services going with valid certificates. It is for a controller whose etcd may have no quorum yet.
	NoWait bool
}
