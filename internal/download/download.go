// Package download fetches URLs from this machine. Its errors leave out the URL, which may hold a secret.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// maxStall is the timeout for a server that sends nothing. A host's own downloads have the same.
const maxStall = time.Minute

// Read passes a URL's content to read.
func Read(ctx context.Context, address string, read func(io.Reader) error) error {
	return readWithin(ctx, address, maxStall, read)
}

// Prefix returns a URL's content, cut off after limit bytes.
func Prefix(ctx context.Context, address string, limit int) (data []byte, err error) {
	err = Read(ctx, address, func(body io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(body, int64(limit)))
		return err
	})
	return data, err
}

func readWithin(ctx context.Context, address string, stall time.Duration, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", stall)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	var response *http.Response
	if err == nil {
		response, err = http.DefaultClient.Do(request)
	}
	if quoting, found := errors.AsType[*url.Error](err); found {
		return quoting.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	if response.StatusCode != http.StatusOK {
		return errors.New("the server answered " + response.Status)
	}
	return read(io.TeeReader(response.Body, onWrite(func() { watchdog.Reset(stall) })))
}

type onWrite func()

func (notify onWrite) Write(p []byte) (int, error) {
	notify()
	return len(p), nil
}
