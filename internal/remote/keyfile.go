package remote

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// keyFile is a key on disk. It is locked if it is encrypted, or if its private half is in an agent.
type keyFile struct {
	path   string
	public ssh.PublicKey
	locked bool
	unlock func() (ssh.Signer, error)
}

func privatePath(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path, "-cert.pub"), ".pub")
}

func readPublicKey(path string) (ssh.PublicKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	return key, err
}

// load reads a private key, or a public key that identifies one.
func (k *keyring) load(path string) (*keyFile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the SSH key: %w", err)
	}
	signer, parseErr := ssh.ParsePrivateKey(text)
	if parseErr == nil {
		return &keyFile{path: path, public: signer.PublicKey(), unlock: func() (ssh.Signer, error) { return signer, nil }}, nil
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		return k.loadByPublic(path, plainKey(public)), nil
	}

	file := &keyFile{path: path, locked: true}
	file.public, _ = readPublicKey(path + ".pub")
	missing, encrypted := errors.AsType[*ssh.PassphraseMissingError](parseErr)
	if !encrypted {
		// A security key's file can be used only through the agent.
		err := fmt.Errorf("cannot use the SSH key %s: %w; add it to ssh-agent or %s", path, parseErr, useOpenSSH)
		if file.public == nil {
			return nil, err
		}
		file.unlock = func() (ssh.Signer, error) { return nil, err }
		return file, nil
	}
	file.unlock = sync.OnceValues(func() (ssh.Signer, error) { return k.decrypt(path, text) })
	if missing.PublicKey != nil {
		file.public = missing.PublicKey
	}
	if file.public == nil {
		// An old PEM key has its public half encrypted too.
		if signer, err = file.unlock(); err != nil {
			return nil, err
		}
		file.public, file.locked = signer.PublicKey(), false
	}
	return file, nil
}

func (k *keyring) loadByPublic(path string, public ssh.PublicKey) *keyFile {
	if private := privatePath(path); private != path {
		file, err := k.files.Get(private, func() (*keyFile, error) { return k.load(private) })
		if err == nil && sameKey(file.public, public) {
			return file
		}
	}
	return &keyFile{path: path, public: public, locked: true, unlock: func() (ssh.Signer, error) {
		return nil, fmt.Errorf("%s is a public key, and its private key is neither next to it nor in ssh-agent", path)
	}}
}

func (k *keyring) decrypt(path string, text []byte) (ssh.Signer, error) {
	if k.passphrase == nil {
		return nil, fmt.Errorf("the SSH key %s needs a passphrase and there is no terminal; add it to ssh-agent", path)
	}
	k.prompting.Lock()
	defer k.prompting.Unlock()
	passphrase, err := k.passphrase(path)
	if err != nil {
		return nil, fmt.Errorf("read the passphrase of %s: %w", path, err)
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(text, passphrase)
	if err != nil {
		return nil, fmt.Errorf("decrypt the SSH key %s: %w", path, err)
	}
	return signer, nil
}

// lockedError means that the server asked for a signature by a key that is locked.
type lockedError struct{ file *keyFile }

func (e *lockedError) Error() string { return e.file.path + " is locked" }

// lockedSigner offers a key but can't sign with it. That way, the user is asked for a passphrase only if the
// server accepts the key.
type lockedSigner struct {
	public ssh.PublicKey
	wanted func() error
}

func (s lockedSigner) PublicKey() ssh.PublicKey { return s.public }

func (s lockedSigner) Sign(io.Reader, []byte) (*ssh.Signature, error) { return nil, s.wanted() }

func (s lockedSigner) SignWithAlgorithm(io.Reader, []byte, string) (*ssh.Signature, error) {
	return nil, s.wanted()
}
