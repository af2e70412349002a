package host

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

// newAuthority returns a CA's certificate, and a function that signs others with it. Those start when the CA does.
func newAuthority(t *testing.T) (string, func(end time.Time) string) {
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().AddDate(-2, 0, 0), NotAfter: time.Now().AddDate(8, 0, 0),
	}
	sign := func(template *x509.Certificate) string {
		der, err := x509.CreateCertificate(rand.Reader, template, ca, public, key)
		require.NoError(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return sign(ca), func(end time.Time) string { return sign(&x509.Certificate{NotBefore: ca.NotBefore, NotAfter: end}) }
}

func TestTheProbeReadsCertificatesAndNoKeys(t *testing.T) {
	const key = "-----BEGIN EC PRIVATE KEY-----\nsecretsecret\n-----END EC PRIVATE KEY-----\n"
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	ca, sign := newAuthority(t)
	_, signElsewhere := newAuthority(t)
	dir, tomorrow := t.TempDir(), time.Now().Add(24*time.Hour).Truncate(time.Second)
	for name, text := range map[string]string{
		"ca.crt": ca, "short.crt": key + sign(tomorrow) + key, "foreign.crt": signElsewhere(tomorrow), "empty.crt": "",
		"admin.conf":    "user:\n  client-certificate-data: " + encode(sign(tomorrow)) + "\n  client-key-data: " + encode(key) + "\n",
		"token.conf":    "user:\n  token: secretsecret\n",
		"named.conf":    "user:\n  client-certificate: kubelet.pem\n",
		"embedded.conf": "user:\n  client-certificate-data: " + encode(sign(tomorrow)+key) + "\n",
		"kubelet.pem":   sign(tomorrow) + key,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	files := []CertificateFile{{Name: "ca", Path: "ca.crt"}}
	for _, path := range []string{"short.crt", "foreign.crt", "empty.crt", "admin.conf", "token.conf", "missing.crt"} {
		files = append(files, CertificateFile{Name: path, Path: path, CA: "ca"})
	}
	probe := exec.CommandContext(t.Context(), "sh", "-euc", "boundary=B wants=\n"+script("certificates")+`
		certificates c "$0" `+CertificatePaths(files)+`
		for name in named embedded; do kubelet_certificate $name "$0/$name.conf" /missing; done
		say hostname h; section end`, dir)
	reply, err := probe.CombinedOutput()
	require.NoError(t, err, "%s", reply)
	require.NotContains(t, string(reply), "secretsecret")
	require.NotContains(t, string(reply), encode(key))
	report, err := parseReport(string(reply), "B")
	require.NoError(t, err)

	s := &Snapshot{Report: report, Facts: &plan.Facts{}}
	s.InspectCertificates("c", files, func(CertificateFile, *x509.Certificate) string { return "" })
	s.InspectKubeletCertificate("named", "")
	s.InspectKubeletCertificate("embedded", "")
	found := s.Facts.Certificates
	require.Len(t, found, 7)
	require.Equal(t, plan.Authority, found[0].Kind)
	require.Contains(t, found[2].External, "another CA")
	require.Error(t, found[3].Err)
	for _, c := range []plan.Certificate{found[1], found[4], found[5], found[6]} {
		require.WithinDuration(t, tomorrow, c.Expires, 0, c.Name)
		require.Empty(t, c.External, c.Name)
		require.False(t, c.Due(time.Now()), "%s was made just now, whatever its start date says", c.Name)
	}
}
