package archive

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"filippo.io/age"
)

// Recipients parses age's public keys, and reports whether they are post-quantum. age refuses a mix of both kinds.
func Recipients(keys []string) (recipients []age.Recipient, postQuantum bool, err error) {
	if len(keys) == 0 {
		return nil, false, nil
	}
	text := strings.Join(keys, "\n")
	if recipients, err = age.ParsePostQuantumRecipients(strings.NewReader(text)); err == nil && len(recipients) >= len(keys) {
		return recipients, true, nil
	}
	//nolint:staticcheck // Older versions of age make only X25519 keys, and refusing those would leave backups unencrypted.
	if recipients, err = age.ParseRecipients(strings.NewReader(text)); err != nil || len(recipients) < len(keys) {
		// The text isn't shown, since it may be a private key.
		return nil, false, errors.New("a recipient must be a public key of age's, which starts with age1")
	}
	return recipients, false, nil
}

// Identities reads files of age's private keys.
func Identities(paths []string) ([]age.Identity, error) {
	var all []age.Identity
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		parsed, err := age.ParseIdentities(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("%s must hold private keys as age-keygen writes them, without a passphrase", path)
		}
		all = append(all, parsed...)
	}
	return all, nil
}
