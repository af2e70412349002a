package await_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/await"
)

func TestCallDiscardsALateResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		discarded := make(chan string)
		value, err := await.Call(ctx, func() (string, error) {
			time.Sleep(time.Minute)
			return "late", nil
		}, func(value string) { discarded <- value })
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Empty(t, value)
		require.Equal(t, "late", <-discarded)
	})
}

// The clock is synctest's, so these durations are exact.
func TestSuccessLagsByLessThanASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		notYet, last := errors.New("not yet"), time.Now()
		err := await.Success(ctx, func() error {
			require.Less(t, time.Since(last), time.Second)
			last = time.Now()
			return notYet
		})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, notYet)
	})
}
