package k0s

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
)

const etcdCA = "etcd-ca"

// certificateFiles returns a controller's certificates in its pki directory. k0s makes all but the CAs again each time it starts.
func certificateFiles() []host.CertificateFile {
	const clusterCA, proxyCA = "ca", "front-proxy-ca"
	files := []host.CertificateFile{
		{Name: clusterCA, Path: "ca.crt"},
		{Name: proxyCA, Path: "front-proxy-ca.crt"},
		{Name: etcdCA, Path: "etcd/ca.crt"},
	}
	signedBy := func(ca string, names ...string) {
		for _, name := range names {
			files = append(files, host.CertificateFile{Name: strings.ReplaceAll(name, "/", "-"), Path: name + ".crt", CA: ca})
		}
	}
	signedBy(clusterCA, "server", "admin", "apiserver-kubelet-client", "ccm", "scheduler", "konnectivity", "k0s-api")
	signedBy(proxyCA, "front-proxy-client")
	signedBy(etcdCA, "apiserver-etcd-client", "etcd/server", "etcd/peer")
	return files
}

func (k *k0s) inspectCertificates() {
	files := certificateFiles()
	if !k.Report.Has("k0s-etcd") { // Any that are there are left over, and k0s doesn't renew them.
		files = slices.DeleteFunc(files, func(file host.CertificateFile) bool { return file.Name == etcdCA || file.CA == etcdCA })
	}
	k.InspectCertificates("k0s-certificate", files, func(_ host.CertificateFile, ca *x509.Certificate) string {
		if slices.Contains([]string{"kubernetes-ca", "kubernetes-front-proxy-ca", etcdCA}, ca.Subject.CommonName) {
			return ""
		}
		return "k0s keeps the certificates of a CA that it didn't name (delete them, and restart it)"
	})
	if !k.Facts.Nodeless {
		k.InspectKubeletCertificate("k0s-kubelet-certificate", "")
	}
}

func (k *k0s) Renew(ctx context.Context, job distro.Renewal) (time.Time, error) {
	token := ""
	if job.Token != nil {
		token = job.Token.Value
	}
	vars := host.Vars{"kubelet": host.Bool(job.Kubelet), "token": token, "no_wait": host.Bool(job.NoWait)}
	return host.ParseTime(k.Change(ctx, k.command("renew", vars), token))
}
