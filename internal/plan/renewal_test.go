package plan_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// hostClock is far from the real time, so that a test fails if the planner reads another clock.
func hostClock() time.Time { return time.Date(2001, 3, 1, 12, 0, 0, 0, time.UTC) }

func certificate(name string, kind plan.CertificateKind, life, left time.Duration) plan.Certificate {
	return plan.Certificate{Name: name, Kind: kind, Issued: hostClock().Add(left - life), Expires: hostClock().Add(left)}
}

// certified is a cluster of two controllers and a worker, whose certificates have most of a year left.
type certified struct {
	c1, c2, w1 *plan.Facts
	nodes      []*corev1.Node
	file       string
}

func newCertified() *certified {
	c := &certified{c1: controller("c1"), c2: controller("c2"), w1: member("w1"), file: `spec:
  kubeadm: {version: v1.34.3, endpoint: api.example.com}
  hosts:
    - {role: controller, ssh: {address: c1}}
    - {role: controller, ssh: {address: c2}}
    - {role: worker, ssh: {address: w1}}
`}
	for _, facts := range []*plan.Facts{c.c1, c.c2, c.w1} {
		facts.Clock, facts.Certificates = hostClock(), plan.Certificates{certificate("kubelet", plan.KubeletCertificate, year, 300*day)}
		if facts.Controller {
			facts.Certificates = append(facts.Certificates,
				certificate("apiserver", plan.ControlPlaneCertificate, year, 300*day), certificate("ca", plan.Authority, 10*year, 9*year))
		}
		c.nodes = append(c.nodes, ready(node(facts.NodeName), "v1.34.3"))
	}
	return c
}

// leave gives one of the hosts' certificates this much time.
func leave(left time.Duration, name string, hosts ...*plan.Facts) {
	for _, facts := range hosts {
		for i, c := range facts.Certificates {
			if c.Name == name {
				facts.Certificates[i] = certificate(name, c.Kind, c.Expires.Sub(c.Issued), left)
			}
		}
	}
}

func (c *certified) plan(t *testing.T, options plan.Options) *plan.Plan {
	cluster := load(t, c.file)
	return plan.Build(cluster, observe(cluster, c.nodes, c.c1, c.c2, c.w1), options)
}

func stepKinds(h *plan.Host) (kinds []string) {
	for _, step := range h.Steps {
		kinds = append(kinds, step.Kind)
	}
	return kinds
}

func TestWhenACertificateIsDue(t *testing.T) {
	for _, test := range []struct {
		kind       plan.CertificateKind
		life, left time.Duration
		due        bool
	}{
		{plan.ControlPlaneCertificate, year, 31 * day, false},
		{plan.ControlPlaneCertificate, year, 29 * day, true},
		{plan.ControlPlaneCertificate, 30 * day, 11 * day, false},
		{plan.ControlPlaneCertificate, 30 * day, 9 * day, true},
		{plan.ControlPlaneCertificate, time.Minute, time.Minute, false},
		{plan.ControlPlaneCertificate, -day, -2 * day, true}, // The file was copied after it had expired.
		{plan.KubeletCertificate, year, time.Hour, false},
		{plan.KubeletCertificate, year, -time.Second, true},
		{plan.Authority, 10 * year, 91 * day, false},
		{plan.Authority, 10 * year, 89 * day, true},
	} {
		require.Equal(t, test.due, certificate("x", test.kind, test.life, test.left).Due(hostClock()), "%+v", test)
	}
}

func TestRenewalIsPlannedWhenDueOrForced(t *testing.T) {
	c := newCertified()
	require.False(t, c.plan(t, plan.Options{}).Pending())
	require.Equal(t, []string{"renew", "renew", ""}, actions(c.plan(t, plan.Options{RenewCerts: true})))
	require.True(t, c.plan(t, plan.Options{RenewCerts: true, APIOnly: true}).Refused)

	leave(10*day, "apiserver", c.c2)
	p := c.plan(t, plan.Options{})
	require.Equal(t, []string{"", "renew", ""}, actions(p))
	require.Equal(t, []string{"renews the certificates of 1 host"}, p.Consent())
	step := p.Hosts[1].Steps[0]
	require.Contains(t, step.Lines[0].Text, "apiserver expires on 2001-03-11 12:00 UTC")
	require.Error(t, step.CheckEtcd(plan.Etcd{Members: []plan.EtcdMember{{Address: "c1"}, {Address: "c2", Healthy: true}}}))

	c.c1.RenewalUnfinished = true
	require.Equal(t, []string{"renew", "renew", ""}, actions(c.plan(t, plan.Options{})))
}

func TestOnlyExpiredCertificatesAreRenewedBeforeAnUpgrade(t *testing.T) {
	c := newCertified()
	for _, n := range c.nodes {
		ready(n, "v1.33.4")
	}
	leave(day, "apiserver", c.c1)
	leave(-day, "apiserver", c.c2)
	leave(-day, "kubelet", c.w1)
	p := c.plan(t, plan.Options{})
	require.Equal(t, []string{"stage", "upgrade", "renew"}, stepKinds(p.Hosts[0]))
	require.Equal(t, []string{"replace-expired", "stage", "renew", "upgrade"}, stepKinds(p.Hosts[1]))
	require.Equal(t, []string{"stage", "renew", "upgrade"}, stepKinds(p.Hosts[2]))
	require.True(t, plan.Tasks[plan.Upgrade](p.In(plan.RollControllers)[0])[0].First)
}

func TestWithoutTheAPIOnlyTheControllersAreRenewed(t *testing.T) {
	c := newCertified()
	c.nodes = nil
	require.True(t, c.plan(t, plan.Options{RenewCerts: true}).Refused, "nothing has expired, so renewal won't bring the API back")

	leave(-day, "apiserver", c.c1, c.c2)
	leave(-day, "kubelet", c.c2, c.w1)
	p := c.plan(t, plan.Options{})
	require.Empty(t, p.Failures)
	require.True(t, p.Partial)
	require.Equal(t, []string{"renew", "renew", ""}, actions(p))
	require.False(t, plan.Tasks[plan.ReplaceExpired](p.Hosts[0])[0].Kubelet)
	require.True(t, plan.Tasks[plan.ReplaceExpired](p.Hosts[1])[0].Kubelet)
	require.Empty(t, p.Started(), "Nodes that were not planned can't be verified")
	require.True(t, c.plan(t, plan.Options{Limit: plan.Limit{"w1"}}).Refused)

	c.c2.ClockSkew = year
	require.Contains(t, failures(c.plan(t, plan.Options{})), "clock")
	c.c2.ClockSkew, c.c2.ClusterID = 0, "theirs"
	require.True(t, c.plan(t, plan.Options{}).Refused)
}

func TestCertificatesThatCannotBeRenewed(t *testing.T) {
	external := func(c *certified) {
		c.c1.ExternalCA, c.c1.Certificates[1].External = true, "the CA's key is not on the host"
	}
	for name, test := range map[string]struct {
		change          func(*certified)
		options         plan.Options
		notice, failure string
	}{
		"CA near its end": {change: func(c *certified) { leave(60*day, "ca", c.c1) }, notice: "CA certificate ca expires on 2001-04-30"},
		"expired CA": {change: func(c *certified) {
			leave(-day, "ca", c.c1)
			leave(-day, "apiserver", c.c1, c.c2)
		}, failure: "nodectl doesn't replace a CA"},
		"expired CA and no API": {change: func(c *certified) {
			leave(-day, "ca", c.c1)
			leave(-day, "apiserver", c.c1, c.c2)
			c.nodes = nil
		}, failure: "nodectl doesn't replace a CA"},
		"external and due": {change: func(c *certified) {
			leave(day, "apiserver", c.c1)
			external(c)
		}, notice: "key is not on the host. Renew by hand: apiserver"},
		"external and expired": {change: func(c *certified) {
			leave(-day, "apiserver", c.c1)
			external(c)
		}, failure: "Renew by hand: apiserver"},
		"external and forced": {change: external, options: plan.Options{RenewCerts: true, Limit: plan.Limit{"c1"}}, failure: "no certificate here"},
		"kubelet of an external CA": {change: func(c *certified) {
			leave(-day, "kubelet", c.w1)
			external(c)
		}, failure: "the cluster has an external CA"},
		"unreadable": {change: func(c *certified) { c.c1.Certificates[1].Err = errors.New("malformed") }, failure: "apiserver can't be read: malformed"},
		"file without a distribution": {change: func(c *certified) {
			leave(day, "apiserver", c.c1)
			c.file = "spec: {hosts: [{role: controller, ssh: {address: c1}}, {role: controller, ssh: {address: c2}}, {role: worker, ssh: {address: w1}}]}"
		}, notice: "the file installs no distribution"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCertified()
			test.change(c)
			p := c.plan(t, test.options)
			require.False(t, p.Pending())
			require.Contains(t, fmt.Sprint(p.Notices), test.notice)
			require.Contains(t, failures(p), test.failure)
			require.Equal(t, test.failure == "", len(p.Failures) == 0, failures(p))
		})
	}
}
