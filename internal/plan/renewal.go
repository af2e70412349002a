package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const asksToRenew = "renews the certificates of %s"

// Renewal names the certificates that a step makes again.
type Renewal struct {
	// Certificates are the control plane's.
	Certificates []string
	// Kubelet is set where the kubelet's own certificate has expired.
	Kubelet bool
}

// ReplaceExpired gives a controller valid certificates, and doesn't wait for it to come back.
// It can't come back alone if the other controllers' certificates have expired too, because etcd needs a quorum.
type ReplaceExpired struct{ Renewal }

func (ReplaceExpired) spec(h *Host) Spec {
	first := h.Facts.expired(ControlPlaneCertificate, KubeletCertificate).renewable()[0]
	text := line(Update, "replace its expired certificates and start its services (%s %s)", first.Name, first.Expiry(h.Facts.Clock))
	return Spec{Kind: "replace-expired", Lines: []Line{text.asking(asksToRenew)}, Essential: true}
}

// Renew gives a host new certificates, and restarts what uses them. It drains nothing, since pods keep running.
type Renew struct {
	Renewal
	text string
	// withoutNodes is set where the Nodes are unknown, so that the run can't verify them.
	withoutNodes bool
}

func (r Renew) spec(h *Host) Spec {
	spec := Spec{Kind: "renew", Main: true, Lines: []Line{line(Update, "%s", r.text).asking(asksToRenew)}, Starts: !r.withoutNodes, Essential: true, Disrupts: true}
	if h.isController() {
		spec.CheckEtcd = func(etcd Etcd) error { return etcd.CanRestart(h) }
	}
	return spec
}

// renewsFirst reports whether the host can do nothing else until its certificates are renewed.
func (h *Host) renewsFirst() bool {
	return h.Facts.Known() && h.Facts.RenewalUnfinished || len(h.Facts.expired(ControlPlaneCertificate, KubeletCertificate).renewable()) > 0
}

// planRenewalAround plans the host's renewal and its other disruptions.
// A renewal that can wait goes last, because the host may need the others in order to come back at all.
func (b *builder) planRenewalAround(host *Host, planOthers func(*Host)) {
	order := []func(*Host){planOthers, b.planRenewal}
	if host.renewsFirst() {
		slices.Reverse(order)
	}
	for _, plan := range order {
		plan(host)
	}
}

func (b *builder) planRenewal(host *Host) {
	switch {
	case b.all.Any(func(h *Host) bool { return len(h.Facts.expired(Authority)) > 0 }): // New certificates would be no use.
	case host.isController():
		b.planControllerRenewal(host)
	default:
		b.planKubeletRenewal(host)
	}
}

func (b *builder) planControllerRenewal(host *Host) {
	facts := host.Facts
	own := facts.Certificates.Of(ControlPlaneCertificate).renewable()
	text := "renew " + Count(len(own), "certificate") + " and restart the control plane"
	switch due := filter(own, func(c Certificate) bool { return c.Due(facts.Clock) }); {
	case len(own) == 0 && b.RenewCerts:
		b.fail(HostSubject(host.Host), errors.New("--renew-certs found no certificate here that nodectl can renew: renew them with the CA that signed them"))
		return
	case len(facts.expired(ControlPlaneCertificate, KubeletCertificate).renewable()) > 0:
		host.add(ReplaceExpiredCertificates, ReplaceExpired{Renewal{own.names(), len(facts.expired(KubeletCertificate).renewable()) > 0}})
	case len(due) > 0:
		text += fmt.Sprintf(" (%s %s)", due[0].Name, due[0].Expiry(facts.Clock))
	case facts.RenewalUnfinished:
		text += " (an earlier renewal didn't finish)"
	case !b.RenewCerts:
		return
	}
	host.add(RollControllers, Renew{Renewal{Certificates: own.names()}, text, b.snapshot.NodesErr != nil})
}

// planKubeletRenewal lets a kubelet that was off too long ask for a new certificate, with a join token. Its Node stays.
// Such workers are down already, so they need no window.
func (b *builder) planKubeletRenewal(host *Host) {
	expired := host.Facts.expired(KubeletCertificate).renewable()
	if len(expired) == 0 {
		return
	}
	expiry := expired[0].Expiry(host.Facts.Clock)
	if b.reference != nil && b.reference.Facts.ExternalCA {
		b.fail(HostSubject(host.Host), fmt.Errorf("its kubelet's certificate %s, and the cluster has an external CA: get a new certificate from that CA", expiry))
		return
	}
	host.add(BootstrapKubelets, Renew{Kubelet: true, text: "bootstrap its kubelet again, and keep its Node (its certificate " + expiry + ")"})
}

// checkCertificates reports the certificates that need attention and that the plan won't renew.
func (b *builder) checkCertificates() {
	if b.RenewCerts && !b.provisions() {
		b.Refuse("", errors.New("--renew-certs works on the hosts, so it needs a file that installs a distribution, and doesn't go with --api-only"))
	}
	for _, host := range b.Hosts.Where(func(h *Host) bool { return h.isMember() && !h.Reset }) {
		facts, subject := host.Facts, HostSubject(host.Host)
		for _, c := range facts.Certificates {
			if c.Err != nil {
				b.reportCertificate(subject, true, fmt.Sprintf("the certificate %s can't be read: %v", c.Name, c.Err))
			}
		}
		due := func(kinds ...CertificateKind) Certificates {
			return filter(facts.Certificates.Of(kinds...), func(c Certificate) bool { return c.Due(facts.Clock) })
		}
		for _, ca := range due(Authority) {
			b.reportCertificate(subject, ca.Expired(facts.Clock), fmt.Sprintf(
				"the CA certificate %s %s. nodectl doesn't replace a CA, and renewal can't help: replace it as the distribution's manual describes", ca.Name, ca.Expiry(facts.Clock)))
		}
		left := due(ControlPlaneCertificate, KubeletCertificate).leftToUser(b.cluster)
		if len(left) > 0 {
			why := "the file installs no distribution"
			if b.provisions() {
				why = left[0].External
			}
			b.reportCertificate(subject, left[0].Expired(facts.Clock), fmt.Sprintf(
				"the certificate %s %s, and nodectl can't renew it, because %s. Renew by hand: %s", left[0].Name, left[0].Expiry(facts.Clock), why, strings.Join(left.names(), ", ")))
		}
	}
}

// reportCertificate fails the run for a broken certificate, unless the file is only about Nodes' keys.
func (b *builder) reportCertificate(subject string, broken bool, message string) {
	if broken && b.provisions() {
		b.fail(subject, errors.New(message))
	} else {
		b.notice(subject, "%s", message)
	}
}

// planRecovery plans, without the API, the renewal that should bring it back. It reports whether there is such a plan.
func (b *builder) planRecovery() bool {
	// A controller that is to leave is renewed too, since etcd may need it for a quorum.
	controllers := b.Hosts.Where(func(h *Host) bool { return h.isController() && h.RunsControlPlane() && !h.InMaintenance() })
	if b.Refused || !b.provisions() || !controllers.Any((*Host).renewsFirst) {
		return false
	}
	if b.controllers.Any(func(h *Host) bool {
		return slices.ContainsFunc(h.Facts.expired(Authority, ControlPlaneCertificate), func(c Certificate) bool { return c.Kind == Authority || c.External != "" })
	}) {
		return false
	}
	b.checkOneCluster()
	b.checkOneEtcd()
	b.checkClocks(b.all.Where(func(h *Host) bool { return h.Facts.Known() && !h.Reset }))
	b.planEach(controllers, func(host *Host) error {
		err := b.blocker(host)
		if err == nil {
			b.planRenewal(host)
		}
		return err
	})
	b.Partial = true
	b.notice("", "%v\nSo this plan only renews the controllers' certificates. Once the API answers, apply plans the rest of the file, shows that plan, and asks again if it needs consent.", b.snapshot.NodesErr)
	return true
}
