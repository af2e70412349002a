//go:build linux

package bed

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/util/cert"
)

// ServeHTTPS serves a handler on a free port of the gateway, until the bed closes. It returns the address, and the PEM to trust.
func (b *Bed) ServeHTTPS(handler http.Handler) (address, ca string, err error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(Gateway, nil, nil)
	if err != nil {
		return "", "", err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return "", "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}}
	address, err = b.serveOnFreePort(func(l net.Listener) { _ = server.ServeTLS(l, "", "") }) // It ends with l.
	return address, string(chain), err
}
