//go:build linux

package bed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Delayed returns another client, with the same Home, whose packets take roundTrip longer to reach any
// host and come back. They are held in user space, since not every kernel has netem.
func (b *Bed) Delayed(ctx context.Context, roundTrip time.Duration) (*Client, error) {
	b.mu.Lock()
	b.delayed++
	n := b.delayed
	b.mu.Unlock()

	network, err := b.newNetwork(ctx, "")
	if err != nil {
		return nil, err
	}
	port := fmt.Sprintf("delayed%d", n)
	near, err := b.openTap(network, "eth0")
	if err != nil {
		return nil, err
	}
	far, err := b.openTap(b.network, port)
	if err != nil {
		return nil, err
	}
	go delayFrames(far, near, roundTrip/2)
	go delayFrames(near, far, roundTrip/2)
	return clientIn(b.dir, network), errors.Join(
		b.network.run(ctx, "ip link set "+port+" master br0 up"),
		network.run(ctx, fmt.Sprintf("ip address add 10.77.2.%d/16 dev eth0; ip link set eth0 up", n)),
	)
}

func (b *Bed) openTap(network netns, name string) (tap *os.File, err error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	err = network.do(func() error {
		// os.OpenFile would start polling before the device is attached, and never wake.
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
		tap = os.NewFile(uintptr(fd), name)
		b.onClose(tap.Close)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make a tap device: %w", err)
	}
	return tap, nil
}

// delayFrames forwards each frame after delay, until from is closed.
func delayFrames(to io.Writer, from io.Reader, delay time.Duration) {
	type frame struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan frame, 1<<14)
	defer close(inFlight)
	go func() {
		for f := range inFlight {
			time.Sleep(time.Until(f.due))
			_, _ = to.Write(f.data) // a link that is down drops frames
		}
	}()
	buffer := make([]byte, 1<<16)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		inFlight <- frame{slices.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}
