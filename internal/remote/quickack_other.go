//go:build !linux

package remote

import "net"

func ackNow(net.Conn) {}
