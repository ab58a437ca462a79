package catalog_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
)

var errDown = errors.New("service is down")

type fixedSource []catalog.Model

func (s fixedSource) Models(context.Context) ([]catalog.Model, error) { return s, nil }

func (fixedSource) Endpoints(context.Context, string) ([]catalog.Endpoint, error) { return nil, nil }

// slowSource takes a second for each fetch, and names what it returns with the
// number of that fetch.
type slowSource struct {
	fetches, running atomic.Int32
	down, panics     atomic.Bool
}

func (s *slowSource) fetch(ctx context.Context) (string, error) {
	n := s.fetches.Add(1)
	s.running.Add(1)
	defer s.running.Add(-1)
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		time.Sleep(time.Millisecond) // winding down takes time too
		return "", ctx.Err()
	}
	if s.panics.Load() {
		panic("broken")
	}
	if s.down.Load() {
		return "", errDown
	}
	return strconv.Itoa(int(n)), nil
}

func (s *slowSource) Models(ctx context.Context) ([]catalog.Model, error) {
	n, err := s.fetch(ctx)
	return []catalog.Model{{ID: "a/b", Name: n}, {ID: "~a/latest", AliasFor: "a/b"}}, err
}

func (s *slowSource) Endpoints(ctx context.Context, id string) ([]catalog.Endpoint, error) {
	n, err := s.fetch(ctx)
	return []catalog.Endpoint{{Provider: n, Tag: id, Parameters: []string{"tools"}, Uptime: new(99.0)}}, err
}

func withCache(t *testing.T, cfg catalog.CacheConfig, test func(*testing.T, *catalog.Cache, *slowSource)) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{}
		test(t, catalog.NewCache(source, cfg), source)
	})
}

// served returns the number of the fetch whose data c serves, or its error.
func served(ctx context.Context, c *catalog.Cache) string {
	m, err := c.Get(ctx, "a/b")
	if err != nil {
		return err.Error()
	}
	return m.Name
}

func impatient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
	t.Cleanup(cancel)
	return ctx
}

const gaveUp = "fetching the model catalog: context deadline exceeded"

func TestConcurrentCallersShareOneFetch(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		var callers sync.WaitGroup
		got := make([]string, 50)
		for i := range got {
			callers.Go(func() { got[i] = served(t.Context(), c) })
		}
		callers.Wait()
		for _, n := range got {
			require.Equal(t, "1", n)
		}
		require.EqualValues(t, 1, source.fetches.Load())
	})
}

func TestOneCallerRefreshesWhileOthersGoOn(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, _ *slowSource) {
		require.Equal(t, "1", served(t.Context(), c))
		time.Sleep(59 * time.Minute)
		require.Equal(t, "1", served(t.Context(), c))
		time.Sleep(time.Minute)

		first := make(chan string)
		go func() { first <- served(t.Context(), c) }()
		synctest.Wait()
		require.Equal(t, "1", served(t.Context(), c))
		require.Equal(t, "2", <-first)
		require.Equal(t, "2", served(t.Context(), c))
	})
}

func TestStarterOfAFetchMayLeave(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, _ *slowSource) {
		first, ctx := make(chan string), impatient(t)
		go func() { first <- served(ctx, c) }()
		synctest.Wait()
		require.Equal(t, "1", served(t.Context(), c))
		require.Equal(t, gaveUp, <-first)
	})
}

func TestLastCallerToLeaveEndsTheFetch(t *testing.T) {
	cfg := catalog.CacheConfig{OnError: func(err error) { t.Errorf("giving up is no failure: %v", err) }}
	withCache(t, cfg, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		ctx := impatient(t)
		require.Equal(t, gaveUp, served(ctx, c))
		require.Zero(t, source.running.Load())

		require.Equal(t, gaveUp, served(ctx, c), "an ended context starts no fetch")
		require.ErrorIs(t, c.Refresh(ctx), context.DeadlineExceeded)
		require.Equal(t, "2", served(t.Context(), c))
	})
}

func TestNewcomerDoesNotJoinACancelledFetch(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		ctx, cancel := context.WithCancel(t.Context())
		go served(ctx, c)
		synctest.Wait()
		cancel()
		synctest.Wait()
		require.EqualValues(t, 1, source.running.Load())
		require.Equal(t, "2", served(t.Context(), c))
	})
}

func TestFailedRefreshServesStaleDataAndPauses(t *testing.T) {
	var told []error
	cfg := catalog.CacheConfig{TTL: time.Minute, RetryAfter: 10 * time.Second, OnError: func(err error) { told = append(told, err) }}
	withCache(t, cfg, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		require.Equal(t, "1", served(t.Context(), c))
		source.down.Store(true)
		time.Sleep(time.Minute)
		for range 10 {
			require.Equal(t, "1", served(t.Context(), c))
			time.Sleep(time.Second)
		}
		require.Len(t, told, 1)
		require.ErrorIs(t, told[0], errDown)

		source.down.Store(false)
		require.Equal(t, "3", served(t.Context(), c))
	})
}

func TestSlowRefreshFailsOnlyOneImpatientCaller(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, _ *slowSource) {
		require.Equal(t, "1", served(t.Context(), c))
		time.Sleep(time.Hour)
		require.Equal(t, gaveUp, served(impatient(t), c))
		require.Equal(t, "1", served(impatient(t), c))
		time.Sleep(time.Minute)
		require.Equal(t, "3", served(t.Context(), c))
	})
}

func TestFirstFailureIsRememberedBriefly(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		source.down.Store(true)
		_, err := c.List(t.Context())
		require.ErrorIs(t, err, errDown)
		_, err = catalog.Find(t.Context(), c, catalog.Query{})
		require.ErrorIs(t, err, errDown)
		_, err = c.Endpoints(t.Context(), "a/b")
		require.ErrorIs(t, err, errDown)

		source.down.Store(false)
		time.Sleep(2 * time.Second)
		require.Equal(t, "2", served(t.Context(), c))
	})
}

func TestFetchTimesOut(t *testing.T) {
	withCache(t, catalog.CacheConfig{Timeout: time.Second / 2}, func(t *testing.T, c *catalog.Cache, _ *slowSource) {
		_, err := c.List(t.Context())
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestPanicInTheSourceIsAnError(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		source.panics.Store(true)
		require.Equal(t, "fetching the model catalog: the source panicked: broken", served(t.Context(), c))
	})
}

func TestRefresh(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		require.Equal(t, "1", served(t.Context(), c))
		require.NoError(t, c.Refresh(t.Context()))
		require.Equal(t, "2", served(t.Context(), c))

		source.down.Store(true)
		require.ErrorIs(t, c.Refresh(t.Context()), errDown)
		require.Equal(t, "2", served(t.Context(), c))
	})
}

func TestEndpointsAreCachedByListing(t *testing.T) {
	withCache(t, catalog.CacheConfig{}, func(t *testing.T, c *catalog.Cache, source *slowSource) {
		expect := func(id, fetch string) {
			got, err := c.Endpoints(t.Context(), id)
			require.NoError(t, err)
			require.Equal(t, []catalog.Endpoint{{Provider: fetch, Tag: "a/b", Parameters: []string{"tools"}, Uptime: new(99.0)}}, got)
			require.True(t, got[0].Supports("tools"))
			got[0].Tag, got[0].Parameters[0], *got[0].Uptime = "edited", "edited", 0
		}
		expect("a/b", "2")
		expect("a/b:nitro", "2")
		expect("~a/latest", "2")
		time.Sleep(5 * time.Minute)
		expect("a/b", "3")
		source.down.Store(true)
		time.Sleep(5 * time.Minute)
		expect("a/b", "3")

		_, err := c.Endpoints(t.Context(), "a/c")
		require.ErrorIs(t, err, catalog.ErrNotFound)
		require.EqualValues(t, 4, source.fetches.Load())
	})
}
