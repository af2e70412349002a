package host

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/plan"
)

var embeddedCertificate = regexp.MustCompile(`client-certificate-data: (\S+)`)

// CertificateFile is a certificate that a distribution keeps on its controllers.
type CertificateFile struct {
	Name string
	// Path is relative to the directory that the probe reads.
	Path string
	// CA is the name of the certificate that signs it. It is empty for a CA.
	CA string
}

// CertificatePaths returns the files' paths as one variable for the probe.
func CertificatePaths(files []CertificateFile) string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return strings.Join(paths, " ")
}

// InspectCertificates adds the certificates that the probe reported under a name to the facts. Each CA must come before those that it signs.
// cannotRenew says why the distribution can't renew what a CA has signed, or returns nothing if it can.
func (s *Snapshot) InspectCertificates(name string, files []CertificateFile, cannotRenew func(CertificateFile, *x509.Certificate) string) {
	written := map[string]time.Time{}
	for line := range strings.Lines(s.Report[name+"-written"]) {
		text, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		seconds, _ := strconv.ParseInt(text, 10, 64) // Without this time, the certificate's own start counts.
		written[path] = time.Unix(seconds, 0)
	}
	authorities := map[string]*x509.Certificate{}
	external := map[string]string{}
	for _, file := range files {
		if _, exists := written[file.Path]; !exists {
			continue
		}
		text := s.Report[name+" "+file.Path]
		if strings.HasSuffix(file.Path, ".conf") && strings.TrimSpace(text) == "" {
			continue // This kubeconfig logs in some other way.
		}
		c, parsed := readCertificate(file.Name, plan.ControlPlaneCertificate, text)
		switch ca := authorities[file.CA]; {
		case c.Err != nil:
		case file.CA == "":
			c.Kind, authorities[file.Name], external[file.Name] = plan.Authority, parsed, cannotRenew(file, parsed)
		case ca == nil || parsed.CheckSignatureFrom(ca) != nil:
			c.External = "another CA than the cluster's signed it"
		default:
			c.External = external[file.CA]
		}
		// Some versions date a certificate back to its CA's start. A short one would then be due as soon as it is made.
		if c.Kind != plan.Authority && written[file.Path].After(c.Issued) {
			c.Issued = written[file.Path]
		}
		s.Facts.Certificates = append(s.Facts.Certificates, c)
	}
}

// InspectKubeletCertificate adds the kubelet's client certificate from a section of the report, if it has one.
// external says why it can't be renewed, if it can't.
func (s *Snapshot) InspectKubeletCertificate(section, external string) {
	if !s.Report.Has(section) {
		return
	}
	c, _ := readCertificate("kubelet", plan.KubeletCertificate, s.Report[section])
	c.External = external
	s.Facts.Certificates = append(s.Facts.Certificates, c)
}

// readCertificate parses the first certificate of a PEM file or a kubeconfig.
func readCertificate(name string, kind plan.CertificateKind, text string) (plan.Certificate, *x509.Certificate) {
	c, data := plan.Certificate{Name: name, Kind: kind}, []byte(text)
	if embedded := Capture(embeddedCertificate, text); embedded != "" {
		data, _ = base64.StdEncoding.DecodeString(embedded) // The next check reports it.
	}
	block, _ := pem.Decode(data)
	if block == nil {
		c.Err = errors.New("its file holds no certificate")
		return c, nil
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if c.Err = err; err == nil {
		c.Issued, c.Expires = parsed.NotBefore, parsed.NotAfter
	}
	return c, parsed
}
