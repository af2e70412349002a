package remote

import (
	"context"
	"fmt"
	"slices"

	"github.com/sirupsen/logrus"
	"golang.org/x/crypto/ssh"
)

// trust holds the settings for verifying a host's key.
type trust struct {
	pin        string   // the file's hostKey, which overrides the rest
	name, host string   // the name in known_hosts, with and without the port
	files      []string // new keys go to the first
	strict     bool
	hash       bool
}

// verifier checks one host's key.
type verifier interface {
	// algorithms returns the host key algorithms to offer, best first.
	algorithms() []string
	verify(ctx context.Context, key ssh.PublicKey) error
}

type hostKeyAlgorithm struct{ keyType, plain, cert string }

// hostKeyAlgorithms returns the supported algorithms, the fastest first.
func hostKeyAlgorithms() []hostKeyAlgorithm {
	return []hostKeyAlgorithm{
		{ssh.KeyAlgoED25519, ssh.KeyAlgoED25519, ssh.CertAlgoED25519v01},
		{ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA256, ssh.CertAlgoECDSA256v01},
		{ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA384, ssh.CertAlgoECDSA384v01},
		{ssh.KeyAlgoECDSA521, ssh.KeyAlgoECDSA521, ssh.CertAlgoECDSA521v01},
		{ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512, ssh.CertAlgoRSASHA512v01},
		{ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256, ssh.CertAlgoRSASHA256v01},
	}
}

// algorithmsFor returns the algorithms for the key types that want selects.
func algorithmsFor(certs bool, want func(keyType string) bool) []string {
	var certified, plain []string
	for _, a := range hostKeyAlgorithms() {
		if want(a.keyType) {
			plain = append(plain, a.plain)
			if certs {
				certified = append(certified, a.cert)
			}
		}
	}
	return append(certified, plain...)
}

// preferring returns all algorithms, with those for the wanted key types first. The others are still offered, so
// that a host with none of the wanted types is reported as changed, with its new key.
func preferring(certs bool, want func(keyType string) bool) []string {
	return append(algorithmsFor(certs, want), algorithmsFor(certs, func(t string) bool { return !want(t) })...)
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

func (d *Dialer) verifier(t trust) (verifier, error) {
	if t.pin != "" {
		return parsePin(t.pin)
	}
	v := &knownHostsVerifier{trust: t, log: d.log}
	for _, path := range t.files {
		file, err := d.knownHosts.Get(path, func() (*knownHosts, error) { return loadKnownHosts(path) })
		if err != nil {
			return nil, err
		}
		v.known = append(v.known, file)
	}
	v.entries = v.lookup(t.name)
	if t.name != t.host && len(v.entries) == 0 {
		v.portless = v.lookup(t.host)
	}
	return v, nil
}

// knownHostsVerifier verifies a host's key against known_hosts files.
type knownHostsVerifier struct {
	trust
	log     logrus.FieldLogger
	known   []*knownHosts
	entries []*hostEntry
	// portless holds the entries without a port. As in ssh, a match accepts the host on any port. A mismatch means
	// nothing, because another port may be another machine.
	portless []*hostEntry
}

func (v *knownHostsVerifier) lookup(name string) []*hostEntry {
	var entries []*hostEntry
	for _, file := range v.known {
		entries = append(entries, file.lookup(name)...)
	}
	return entries
}

func (v *knownHostsVerifier) algorithms() []string {
	entries := slices.Concat(v.entries, v.portless)
	certs := slices.ContainsFunc(entries, func(e *hostEntry) bool { return e.authority })
	return preferring(certs, func(keyType string) bool {
		return slices.ContainsFunc(entries, func(e *hostEntry) bool { return isHostKey(e) && e.key.Type() == keyType })
	})
}

func (v *knownHostsVerifier) trusts(key ssh.PublicKey, authority bool) bool {
	return slices.ContainsFunc(slices.Concat(v.entries, v.portless), func(e *hostEntry) bool {
		return e.authority == authority && sameKey(e.key, key)
	})
}

func (v *knownHostsVerifier) verify(ctx context.Context, shown ssh.PublicKey) error {
	key := plainKey(shown)
	cert, certified := shown.(*ssh.Certificate)
	if err := v.checkRevoked(key); err != nil {
		return err
	}
	if certified {
		if err := v.checkRevoked(cert.SignatureKey); err != nil {
			return err
		}
	}
	if v.trusts(key, false) {
		return nil
	}
	if certified && v.trusts(cert.SignatureKey, true) {
		return v.checkCertificate(cert)
	}
	if !slices.ContainsFunc(v.entries, isHostKey) {
		if err := v.learn(ctx, key); err != nil || v.trusts(key, false) {
			return err
		}
	}
	i := slices.IndexFunc(v.entries, isHostKey)
	if i < 0 {
		return fmt.Errorf("%w: %q cannot be a name in known_hosts", ErrHostKey, v.name)
	}
	return fmt.Errorf("%w: the key of %s has changed to %s, from the one at %s; if the host was reinstalled, run: ssh-keygen -R '%s'",
		ErrHostKey, v.name, describe(key), v.entries[i].source, v.name)
}

func (v *knownHostsVerifier) checkRevoked(key ssh.PublicKey) error {
	for _, file := range v.known {
		if source := file.revokedAt(key); source != "" {
			return fmt.Errorf("%w: %s is revoked at %s", ErrHostKey, describe(key), source)
		}
	}
	return nil
}

func (v *knownHostsVerifier) checkCertificate(cert *ssh.Certificate) error {
	if cert.CertType != ssh.HostCert {
		return fmt.Errorf("%w: %s presents a user certificate", ErrHostKey, v.name)
	}
	if err := new(ssh.CertChecker).CheckCert(v.host, cert); err != nil {
		return fmt.Errorf("%w: the certificate of %s: %w", ErrHostKey, v.name, err)
	}
	return nil
}

func (v *knownHostsVerifier) learn(ctx context.Context, key ssh.PublicKey) error {
	file := v.known[0]
	if v.strict {
		return fmt.Errorf("%w: %s (%s) is not in %s and StrictHostKeyChecking is on; add it there or set hostKey",
			ErrHostKey, v.name, describe(key), file.path)
	}
	if err := file.record(ctx, v.name, key, v.hash); err != nil {
		return fmt.Errorf("record the key of %s: %w; point SSH_KNOWN_HOSTS at a writable file or set hostKey", v.name, err)
	}
	v.log.Debugf("%s is new, with key %s", v.name, describe(key))
	v.entries = v.lookup(v.name)
	return nil
}
