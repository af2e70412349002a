package remote

import (
	"fmt"
	"slices"
	"strings"
)

// ssh_config's keywords by what the built-in client does with them. The
// others, such as ForwardAgent or ControlMaster, don't bear on its work.
const (
	honouredKeywords = "hostname user port proxyjump identityfile identitiesonly identityagent certificatefile " +
		"hostkeyalias stricthostkeychecking userknownhostsfile globalknownhostsfile"
	// Going on without these would trust a host that ssh would not.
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
	for _, s := range undecided {
		keyword := strings.ToLower(s.keyword)
		if slices.Contains(strings.Fields("proxycommand "+honouredKeywords+" "+refusedKeywords), keyword) {
			d.warnOnce(fmt.Sprintf("%s: %s is ignored, as only ssh can evaluate its Match; if it matters, use the openSSH transport", s.source, s.keyword))
		}
	}
	return nil
}

func unsupported(s setting) error {
	return fmt.Errorf("%s: the ssh transport cannot honour %s; %s", s.source, s.keyword, useOpenSSH)
}
