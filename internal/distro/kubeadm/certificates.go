package kubeadm

import (
	"cmp"
	"context"
	"crypto/x509"
	"maps"
	"slices"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

const (
	keyIsElsewhere = "the CA's key is not on the host"
	// certificateSections starts the names of the probe's sections that hold certificates.
	certificateSections = "kubeadm-certificate"
)

// certificateFiles returns a controller's certificates in /etc/kubernetes, under the names that `kubeadm certs renew` takes.
func certificateFiles() []host.CertificateFile {
	const clusterCA, proxyCA, etcdCA = "ca", "front-proxy-ca", "etcd-ca"
	return []host.CertificateFile{
		{Name: clusterCA, Path: "pki/ca.crt"},
		{Name: proxyCA, Path: "pki/front-proxy-ca.crt"},
		{Name: etcdCA, Path: "pki/etcd/ca.crt"},
		{Name: "apiserver", Path: "pki/apiserver.crt", CA: clusterCA},
		{Name: "apiserver-kubelet-client", Path: "pki/apiserver-kubelet-client.crt", CA: clusterCA},
		{Name: "admin.conf", Path: "admin.conf", CA: clusterCA},
		{Name: "super-admin.conf", Path: "super-admin.conf", CA: clusterCA},
		{Name: "controller-manager.conf", Path: "controller-manager.conf", CA: clusterCA},
		{Name: "scheduler.conf", Path: "scheduler.conf", CA: clusterCA},
		{Name: "front-proxy-client", Path: "pki/front-proxy-client.crt", CA: proxyCA},
		{Name: "apiserver-etcd-client", Path: "pki/apiserver-etcd-client.crt", CA: etcdCA},
		{Name: "etcd-server", Path: "pki/etcd/server.crt", CA: etcdCA},
		{Name: "etcd-peer", Path: "pki/etcd/peer.crt", CA: etcdCA},
		{Name: "etcd-healthcheck-client", Path: "pki/etcd/healthcheck-client.crt", CA: etcdCA},
	}
}

func (k *kubeadm) inspectCertificates() {
	k.InspectCertificates(certificateSections, certificateFiles(), func(ca host.CertificateFile, _ *x509.Certificate) string {
		switch {
		case ca.Name == "etcd-ca" && k.Etcd().External:
			return "etcd is external"
		case !k.Report.Has("kubeadm-key " + ca.Path):
			return keyIsElsewhere
		}
		return ""
	})
	k.Facts.ExternalCA = k.Facts.Controller && !k.Report.Has("kubeadm-key pki/ca.crt")
	external := ""
	if k.Facts.ExternalCA {
		external = keyIsElsewhere
	} else if !k.Facts.Controller && k.kubeletFlag("--bootstrap-kubeconfig") == "" {
		external = "the kubelet has no --bootstrap-kubeconfig flag"
	}
	k.InspectKubeletCertificate("kubeadm-kubelet-certificate", external)
	k.Facts.RenewalUnfinished = k.Report.Has("kubeadm-renewing")
}

func (k *kubeadm) kubeletFlag(name string) string { return argv.Parse(k.kubelet.Command()).Value(name) }

func (k *kubeadm) Renew(ctx context.Context, job distro.Renewal) (time.Time, error) {
	vars := host.Vars{"cert_dir": cmp.Or(k.kubeletFlag("--cert-dir"), "/var/lib/kubelet/pki")}
	if job.Token != nil {
		vars["bootstrap_path"], vars["token"] = k.kubeletFlag("--bootstrap-kubeconfig"), job.Token.Value
		return host.ParseTime(k.Change(ctx, k.command("bootstrap", vars), job.Token.Value))
	}
	settings, declared := k.signingSettings()
	maps.Copy(vars, host.Vars{
		"config": document.Render(settings), "declared": host.Bool(declared),
		"node": k.Facts.NodeName, "kubelet": host.Bool(job.Kubelet), "no_wait": host.Bool(job.NoWait),
	})
	return host.ParseTime(k.Change(ctx, k.command("renew", vars, job.Certificates...)))
}

// signingSettings returns the part of the ClusterConfiguration that shapes a certificate, and whether the file sets any of it.
// The rest is left out, so that a mistake there can't stop a renewal.
func (k *kubeadm) signingSettings() (settings config.Document, declared bool) {
	settings = k.userDocument(clusterConfiguration)
	maps.DeleteFunc(settings, func(field string, _ any) bool {
		return !slices.Contains([]string{"apiVersion", "kind", "certificateValidityPeriod", "encryptionAlgorithm"}, field)
	})
	declared = len(settings) > 2
	settings["kubernetesVersion"] = cmp.Or(k.Facts.ControlPlaneVersion, k.Cluster.Kubeadm.Version) // Without one, kubeadm asks the internet.
	return settings, declared
}
