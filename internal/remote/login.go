package remote

import (
	"context"
	"errors"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nodectl/nodectl/internal/await"
)

// dial logs in with the built-in client. Closing the Dialer closes the connection.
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
			c, err = d.retryDrops(ctx, func() (*client, error) {
				return d.attempt(ctx, &login{target: t, verifier: verifier, offers: offers, skipped: skipped})
			})
		}

		// Ask for the passphrase between attempts, so that no timeout applies to typing it.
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

// attempt makes one TCP connection and one handshake, within one timeout.
func (d *Dialer) attempt(ctx context.Context, l *login) (*client, error) {
	var bastion *client
	if l.via != nil {
		var err error
		if bastion, err = d.bastion(l.via); err != nil {
			return nil, &bastionError{err}
		}
	}
	ctx, cancel := withTimeout(ctx, d.timeout)
	defer cancel()
	c, err := await.Call(ctx, func() (*client, error) {
		conn, err := d.connectOrHurry(ctx, l.target, bastion)
		if err != nil {
			return nil, err
		}
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		watched := &watchedConn{Conn: conn}
		sshClient, err := l.handshake(ctx, watched)
		if err != nil {
			return nil, err
		}
		d.keys.remember(l.offers[:l.tried])
		return newClient(d.life, sshClient, watched, d.timeout), nil
	}, (*client).Close)
	if err != nil {
		return nil, l.failed(err)
	}
	return c, nil
}

// bastionError is a failure to log in to a bastion. It hides errDropped, because that login has been retried
// already.
type bastionError struct{ err error }

func (e *bastionError) Error() string { return "bastion: " + e.err.Error() }

func (e *bastionError) Is(target error) bool {
	return !errors.Is(target, errDropped) && errors.Is(e.err, target)
}

// bastion returns the shared connection to t, and reconnects if it has ended. A failure is cached for one timeout,
// so that the hosts behind the bastion don't each repeat it.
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
