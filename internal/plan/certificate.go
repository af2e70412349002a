package plan

import (
	"slices"
	"time"

	"github.com/nodectl/nodectl/config"
)

const (
	day = 24 * time.Hour
	// renewalPeriod is how long before its expiry a certificate is renewed.
	renewalPeriod = 30 * day
	// authorityPeriod is how long before its expiry a CA is reported. Replacing one takes planning.
	authorityPeriod = 90 * day
)

// CertificateKind says who uses a certificate, and so how it is renewed.
type CertificateKind string

// The kinds of certificate.
const (
	// ControlPlaneCertificate belongs to a part of the control plane, or to the admin.
	ControlPlaneCertificate CertificateKind = "control-plane"
	// KubeletCertificate is the kubelet's client certificate, which a running kubelet renews by itself.
	KubeletCertificate CertificateKind = "kubelet"
	// Authority is a CA. nodectl never replaces one.
	Authority CertificateKind = "ca"
)

// Certificate is the public part of one of a host's certificates.
type Certificate struct {
	Name string
	Kind CertificateKind
	// Issued is when the certificate was really made. Its own start date is set earlier, to allow for wrong clocks.
	Issued, Expires time.Time
	// External says why nodectl can't renew it. It is empty if nodectl can.
	External string
	// Err is why its dates are unknown.
	Err error
}

// Expired reports whether the certificate is known to have expired.
func (c Certificate) Expired(now time.Time) bool { return c.Err == nil && now.After(c.Expires) }

// Due reports whether the certificate needs attention: it is in its last days, or in the last third of a shorter life.
// A kubelet's is due only when it has expired.
func (c Certificate) Due(now time.Time) bool {
	period := map[CertificateKind]time.Duration{ControlPlaneCertificate: renewalPeriod, Authority: authorityPeriod}[c.Kind]
	return c.Expired(now) || c.Err == nil && c.Expires.Sub(now) < min(period, c.Expires.Sub(c.Issued)/3)
}

// Expiry describes the certificate's end. It gives no relative time, so that a plan reads the same tomorrow.
func (c Certificate) Expiry(now time.Time) string {
	verb := "expires"
	if c.Expired(now) {
		verb = "expired"
	}
	return verb + " on " + c.Expires.UTC().Format("2006-01-02 15:04 MST")
}

// Certificates are some of one host's certificates.
type Certificates []Certificate

// Of returns the readable certificates of these kinds, in the order in which they expire.
func (cs Certificates) Of(kinds ...CertificateKind) Certificates {
	found := filter(cs, func(c Certificate) bool { return c.Err == nil && slices.Contains(kinds, c.Kind) })
	slices.SortStableFunc(found, func(a, b Certificate) int { return a.Expires.Compare(b.Expires) })
	return found
}

func (cs Certificates) names() []string {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = c.Name
	}
	return names
}

func (cs Certificates) renewable() Certificates {
	return filter(cs, func(c Certificate) bool { return c.External == "" })
}

// leftToUser returns the certificates that nodectl can't renew with this file.
func (cs Certificates) leftToUser(cluster *config.Cluster) Certificates {
	return filter(cs, func(c Certificate) bool { return c.External != "" || !cluster.Provisions() })
}

// expired returns the host's expired certificates of these kinds, by its own clock.
func (f *Facts) expired(kinds ...CertificateKind) Certificates {
	if !f.Known() {
		return nil
	}
	return filter(f.Certificates.Of(kinds...), func(c Certificate) bool { return c.Expired(f.Clock) })
}
