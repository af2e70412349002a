package remote

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// The ssh_config keywords that the built-in client does not support. It supports [config.SSHOptions].
// The others, such as ForwardAgent or ControlMaster, don't affect its work.
const (
	// Ignoring these would trust a host that ssh does not trust.
	refusedKeywords = "knownhostscommand revokedhostkeys"
	ignoredKeywords = "bindaddress bindinterface canonicalizehostname pkcs11provider ciphers kexalgorithms macs hostkeyalgorithms"
)

func (d *Dialer) checkSupport(found hostSettings, undecided []setting) error {
	for keyword := range strings.FieldsSeq(refusedKeywords) {
		if !found.is(keyword, "", "none") {
			return unsupported(found[keyword][0])
		}
	}
	for keyword := range strings.FieldsSeq(ignoredKeywords) {
		if !found.is(keyword, "", "none", "no") && !found[keyword][0].system {
			s := found[keyword][0]
			d.warnOnce(fmt.Sprintf("%s: %s is ignored; if it matters, use the openSSH transport", s.source, s.keyword))
		}
	}
	important := slices.Concat(config.SSHOptions(), strings.Fields("proxycommand "+refusedKeywords))
	for _, s := range undecided {
		if slices.ContainsFunc(important, func(keyword string) bool { return strings.EqualFold(keyword, s.keyword) }) {
			d.warnOnce(fmt.Sprintf("%s: %s is ignored, because only ssh can evaluate its Match; if it matters, use the openSSH transport", s.source, s.keyword))
		}
	}
	return nil
}

func unsupported(s setting) error {
	return fmt.Errorf("%s: the ssh transport does not support %s; %s", s.source, s.keyword, useOpenSSH)
}
