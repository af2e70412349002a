package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nodectl/nodectl/internal/await"
)

// dial logs in with the built-in client. The connection ends with the Dialer.
func (d *Dialer) dial(ctx context.Context, t *target) (*client, error) {
	verifier, err := d.verifier(t.trust)
	if err != nil {
		return nil, err
	}
	unlocked := map[*keyFile]ssh.Signer{}
	for {
		offers, skipped, err := d.keys.offers(t.identity, unlocked)
		if err != nil {
			return nil, err
		}
		var c *client
		if t.identity.keyPath != "" && offers[0].signer == nil {
			err = &lockedError{offers[0].file} // no need to ask the server first
		} else {
			c, err = retryDrops(ctx, d, func() (*client, error) {
				return d.attempt(ctx, &login{target: t, verifier: verifier, offers: offers, skipped: skipped})
			})
		}

		// Typing a passphrase happens between attempts, outside any timeout.
		if locked, ok := errors.AsType[*lockedError](err); ok {
			if unlocked[locked.file], err = locked.file.unlock(); err != nil {
				return nil, err
			}
			continue
		}
		if _, viaBastion := errors.AsType[*bastionError](err); viaBastion || err == nil {
			return c, err
		}
		if pin, ok := verifier.(*pinned); ok {
			if errors.Is(err, ErrHostKey) && pin.hasUntried() {
				continue
			}
			if _, noneLeft := errors.AsType[*ssh.AlgorithmNegotiationError](err); noneLeft && len(pin.shown) > 0 {
				err = pin.mismatch()
			}
		}
		return nil, err
	}
}

// attempt is one TCP connection and one handshake, within one timeout.
func (d *Dialer) attempt(ctx context.Context, l *login) (*client, error) {
	dial := new(net.Dialer).DialContext
	if l.via != nil {
		bastion, err := d.bastion(l.via)
		if err != nil {
			return nil, &bastionError{err}
		}
		dial = bastion.forward
	}
	ctx, cancel := bounded(ctx, d.timeout)
	defer cancel()
	c, err := await.Call(ctx, func() (*client, error) {
		conn, err := dial(ctx, "tcp", l.addr())
		if err != nil {
			return nil, err
		}
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		wire := &wire{Conn: conn}
		sshClient, err := l.handshake(ctx, wire)
		if err != nil {
			return nil, err
		}
		d.keys.remember(l.offers[:l.tried])
		return newClient(d.life, sshClient, wire, d.timeout), nil
	}, (*client).Close)
	if err != nil {
		return nil, fmt.Errorf("ssh %s@%s: %w", l.user, l.addr(), err)
	}
	return c, nil
}

// bastionError hides errDropped, which the bastion's own login has retried enough.
type bastionError struct{ err error }

func (e *bastionError) Error() string { return "bastion: " + e.err.Error() }

func (e *bastionError) Is(target error) bool {
	return !errors.Is(target, errDropped) && errors.Is(e.err, target)
}

// bastion returns the one connection to t, made anew once it has ended. A
// failure stands for one timeout, so that the hosts behind don't each repeat it.
func (d *Dialer) bastion(t *target) (*client, error) {
	id := t.id()
	return d.bastions.Get(id, func() (*client, error) {
		forget := func() { d.bastions.Forget(id) }
		c, err := d.dial(d.life, t)
		if err != nil {
			time.AfterFunc(d.timeout, forget)
			return nil, err
		}
		context.AfterFunc(c.life, forget)
		return c, nil
	})
}

// login is the state of one handshake.
type login struct {
	*target
	verifier verifier
	offers   []offer
	skipped  []string

	hostKey        ssh.PublicKey
	authenticating bool
	tried          int
	stopped        error // the reason, where this side ended the handshake
}

func (l *login) handshake(ctx context.Context, conn net.Conn) (*ssh.Client, error) {
	// These exclude SHA-1, and start with X25519 and AES-GCM, which are the cheapest.
	secure := ssh.SupportedAlgorithms()
	sshConn, channels, requests, err := ssh.NewClientConn(conn, l.addr(), &ssh.ClientConfig{
		Config:            ssh.Config{KeyExchanges: secure.KeyExchanges, Ciphers: secure.Ciphers, MACs: secure.MACs},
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
