package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// pinned verifies a host's key against the hostKey in the cluster file.
type pinned struct {
	fingerprint string
	keyType     string          // empty if only the fingerprint was given
	shown       []ssh.PublicKey // keys that didn't match
}

func parsePin(pin string) (*pinned, error) {
	if pin = strings.TrimSpace(pin); strings.HasPrefix(pin, "SHA256:") {
		return &pinned{fingerprint: strings.TrimRight(pin, "=")}, nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(pin))
	if err != nil {
		return nil, errors.New(`hostKey must be a public key ("ssh-ed25519 AAAA...") or a fingerprint ("SHA256:...")`)
	}
	key = plainKey(key)
	return &pinned{fingerprint: ssh.FingerprintSHA256(key), keyType: key.Type()}, nil
}

// algorithms returns the algorithms to offer. A fingerprint doesn't show the key's type, and a host presents only
// one key for each connection, so each handshake asks for the types that were not tried yet.
func (p *pinned) algorithms() []string {
	if p.keyType != "" {
		return preferring(false, func(t string) bool { return t == p.keyType })
	}
	return algorithmsFor(false, func(t string) bool {
		return !slices.ContainsFunc(p.shown, func(key ssh.PublicKey) bool { return key.Type() == t })
	})
}

// hasUntried reports whether another of the host's keys could still match.
func (p *pinned) hasUntried() bool { return p.keyType == "" && len(p.algorithms()) > 0 }

func (p *pinned) verify(_ context.Context, key ssh.PublicKey) error {
	if ssh.FingerprintSHA256(key) == p.fingerprint {
		return nil
	}
	p.shown = append(p.shown, key)
	return p.mismatch()
}

func (p *pinned) mismatch() error {
	return fmt.Errorf("%w: the host presents %s, but hostKey is %s", ErrHostKey, describe(p.shown[0]), p.fingerprint)
}
