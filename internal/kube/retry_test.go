package kube

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// hangUp stands for a status code in a list of replies. The server gives no reply at all.
const hangUp = 0

func TestWhichErrorsAreRetried(t *testing.T) {
	for name, c := range map[string]struct {
		// replies are for the requests after a first one that succeeds. All of them must be asked for.
		replies []int
		fails   bool
	}{
		"throttled, unavailable, broken": {replies: []int{429, 503, 500, 200}},
		"a lost reply":                   {replies: []int{hangUp, 200}},
		"forbidden just after a restart": {replies: []int{503, 403, 200}},
		"forbidden":                      {replies: []int{403}, fails: true},
		"unauthorized":                   {replies: []int{401}, fails: true},
		"not found":                      {replies: []int{404}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			replies := append([]int{200}, c.replies...)
			client := clientOf(t, "{}", func(w http.ResponseWriter, _ *http.Request) {
				switch code := replies[min(int(requests.Add(1)), len(replies))-1]; code {
				case hangUp:
					panic(http.ErrAbortHandler)
				case http.StatusOK:
					replyWith(w, code, nodeNamed("a"))
				default:
					replyCode(w, code)
				}
			})
			_, err := client.Node(t.Context(), "a")
			require.NoError(t, err)
			_, err = client.Node(t.Context(), "a")
			require.Equal(t, c.fails, err != nil, err)
			require.EqualValues(t, len(replies), requests.Load())
		})
	}
}

// failing calls do with a request that always fails, and returns the number of tries and the time that they took.
func failing(t *testing.T, client *Client, failure error) (tries int, took time.Duration) {
	start := time.Now()
	require.ErrorIs(t, client.do(t.Context(), func(context.Context) error {
		tries++
		return failure
	}), failure)
	return tries, time.Since(start)
}

func TestAnOutageCostsOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, down := &Client{config: &rest.Config{}}, http.ErrServerClosed
		succeed := func() { require.NoError(t, client.do(t.Context(), func(context.Context) error { return nil })) }
		tries, _ := failing(t, client, down)
		require.Equal(t, 1, tries, "a server that has never answered is not waited for")

		for range 2 {
			succeed()
			_, took := failing(t, client, down)
			require.InDelta(t, outageTimeout, took, float64(time.Second))
			tries, _ = failing(t, client, down)
			require.Equal(t, 1, tries, "the next request doesn't wait again")
		}

		succeed()
		tries, _ = failing(t, client, apierrors.NewInternalError(down))
		require.Equal(t, serverErrorTries, tries)
	})
}
