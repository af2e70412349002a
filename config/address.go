package config

import (
	"net/netip"
	"strings"
)

// CanonicalAddress spells an IP address as the kernel and Kubernetes do, since IPv6 has many spellings. A name stays as it is.
func CanonicalAddress(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	return text
}

// PrivateAddresses returns the addresses in privateAddress.
func (h *Host) PrivateAddresses() []string {
	return strings.Fields(h.PrivateAddress + " " + h.SecondPrivateAddress)
}

// DeclaredAddresses returns the transport's address and then the private ones, in their canonical spelling.
func (h *Host) DeclaredAddresses() (addresses []string) {
	for _, text := range append(strings.Fields(h.Address()), h.PrivateAddresses()...) {
		addresses = append(addresses, CanonicalAddress(text))
	}
	return addresses
}
