package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// login holds the state of one handshake.
type login struct {
	*target
	verifier verifier
	offers   []offer
	skipped  []string

	hostKey        ssh.PublicKey
	authenticating bool
	tried          int
	stopped        error // the reason, if this side ended the handshake
}

func (l *login) handshake(ctx context.Context, conn net.Conn) (*ssh.Client, error) {
	// These exclude SHA-1, and start with X25519 and AES-GCM, which are the cheapest.
	secure := ssh.SupportedAlgorithms()
	sshConn, channels, requests, err := ssh.NewClientConn(conn, l.addr(), &ssh.ClientConfig{
		KeyExchanges: secure.KeyExchanges, Ciphers: secure.Ciphers, MACs: secure.MACs,
		User:              l.user,
		HostKeyAlgorithms: l.verifier.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if l.hostKey != nil && sameKey(l.hostKey, key) {
				return nil // a long connection renews its keys
			}
			l.hostKey = key
			l.stopped = l.verifier.verify(ctx, key)
			return l.stopped
		},
		AuthCallback: l.nextKey,
	})
	if err != nil {
		return nil, l.explain(err)
	}
	return ssh.NewClient(sshConn, channels, requests), nil
}

func (l *login) nextKey(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	l.authenticating = true
	if l.stopped != nil {
		return nil, l.stopped
	}
	if !slices.Contains(state.AllowedMethods, "publickey") {
		l.stopped = fmt.Errorf("%w: the server asks for %s, and only keys are supported", ErrLogin, strings.Join(state.AllowedMethods, " or "))
		return nil, l.stopped
	}
	if l.tried == len(l.offers) {
		return nil, nil
	}
	o := l.offers[l.tried]
	l.tried++
	if o.signer != nil {
		return ssh.PublicKeys(o.signer), nil
	}
	return ssh.PublicKeys(lockedSigner{o.public, func() error {
		l.stopped = &lockedError{o.file}
		return l.stopped
	}}), nil
}

func (l *login) explain(err error) error {
	_, broken := errors.AsType[*net.OpError](err)
	broken = broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case l.stopped != nil:
		return l.stopped
	case broken && l.hostKey == nil:
		return errDropped
	case !l.authenticating:
		return err
	}
	reasons := []string{"found no key; set keyPath or add one to ssh-agent"}
	if l.tried > 0 {
		names := make([]string, l.tried)
		for i := range names {
			names[i] = l.offers[i].name
		}
		reasons[0] = "tried " + strings.Join(names, ", ")
	}
	switch text := err.Error(); {
	case strings.Contains(text, "Too many authentication failures"):
		reasons = append(reasons, "the server allows no more tries (MaxAuthTries), so name the right key with keyPath")
	case !strings.Contains(text, "no supported methods remain"):
		reasons = append(reasons, text)
	}
	return fmt.Errorf("%w: %s", ErrLogin, strings.Join(append(reasons, l.skipped...), "; "))
}
