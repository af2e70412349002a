package kubeadm

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
)

const pki = "/etc/kubernetes/pki"

// namedCertificate is a certificate for which the file can list names.
type namedCertificate struct {
	// file is its path in pki, without the ending.
	file, part string
	list       []string
}

func namedCertificates() []namedCertificate {
	return []namedCertificate{
		{"apiserver", "kube-apiserver", []string{clusterConfiguration, "apiServer", "certSANs"}},
		{"etcd/server", "etcd", []string{clusterConfiguration, "etcd", "local", "serverCertSANs"}},
		{"etcd/peer", "etcd", []string{clusterConfiguration, "etcd", "local", "peerCertSANs"}},
	}
}

// compareNames compares a certificate's names with the file. A new certificate keeps all the names but the dropped ones.
// settings gets the names for it.
func (r *reconfiguration) compareNames(c namedCertificate, settings config.Document) error {
	file := path.Join(pki, c.file+".crt")
	if slices.Contains(r.Changed(), file) && !r.Declares(file) {
		r.parts[c.part] = true
	}
	fields := slices.DeleteFunc(slices.Clone(r.fields), func(f document.Field) bool { return !f.In(c.list...) })
	fieldOf := func(name string) document.Field { return document.FieldOf(append(slices.Clone(c.list), name)...) }
	var needed []string
	if name := r.endpointName(); c.part == "kube-apiserver" {
		if needed = append(r.SubjectNames(), name); name != "" {
			fields = document.Union(fields, []document.Field{fieldOf(name)})
		}
	}
	if len(fields) == 0 {
		return nil
	}
	certificate, have, err := namesIn(r.Report[certificateSections+" pki/"+c.file+".crt"])
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, name := range have {
		fieldOf(name).Set(settings, listed)
	}
	before := len(r.settings)
	for _, field := range fields {
		name := field.Keys()[len(c.list)]
		switch wanted := field.Of(r.want) != nil || slices.Contains(needed, name); {
		case wanted && !slices.Contains(have, name) && certificate.VerifyHostname(name) != nil:
			r.differs("a name in "+file, nil, name)
		case !wanted && slices.Contains(have, name):
			r.differs("a name in "+file, name, nil)
			field.Set(settings, nil)
		}
	}
	if len(r.settings) > before {
		r.certificates, r.parts[c.part] = strings.TrimSpace(r.certificates+" "+c.file), true
	}
	return nil
}

func namesIn(text string) (*x509.Certificate, []string, error) {
	var der []byte
	if block, _ := pem.Decode([]byte(text)); block != nil {
		der = block.Bytes
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, name := range certificate.DNSNames {
		names = append(names, plainName(name))
	}
	for _, address := range certificate.IPAddresses {
		names = append(names, address.String())
	}
	return certificate, names, nil
}
