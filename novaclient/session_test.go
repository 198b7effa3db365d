package novaclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/jonboulle/clockwork"
)

func TestStartsWhileKeystoneIsDown(t *testing.T) {
	cloud := newScripted(t, reply(200, underEveryKey("[]")))
	cloud.keystoneDown.Store(true)
	c := cloud.client(Options{})
	for _, err := range reads(t.Context(), c) {
		wantError(t, err, "log in to Keystone", "503")
	}
	cloud.keystoneDown.Store(false)
	if _, err := c.Providers(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestOneLoginServesAllWhoseTokenWasRefused(t *testing.T) {
	cloud := newScripted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Auth-Token") != "t2" {
			reply(401, "")(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		reply(200, string(body))(w, r)
	})
	limes, err := cloud.client(Options{}).ServiceClient(t.Context(), "resources")
	if err != nil {
		t.Fatal(err)
	}
	var calls sync.WaitGroup
	for i := range 40 {
		calls.Go(func() {
			var echoed int
			_, err := limes.Post(t.Context(), limes.ServiceURL("echo"), i, &echoed, &gophercloud.RequestOpts{OkCodes: []int{200}}) //nolint:bodyclose // gophercloud does.
			check(t, echoed, err, i)
		})
	}
	calls.Wait()
	check(t, cloud.logins.Load(), nil, 2)
}

func TestTokenIsReplacedByItsAgeOnOurClock(t *testing.T) {
	cloud, clock := newScripted(t, nil), clockwork.NewFakeClock()
	c := cloud.client(Options{})
	c.clock = clock
	after := func(d time.Duration, want string) {
		t.Helper()
		clock.Advance(d)
		token, err := c.Token(t.Context())
		check(t, token, err, want)
	}
	after(0, "t1")
	after(40*time.Minute, "t1")
	check(t, cloud.logins.Load(), nil, 1)
	after(20*time.Minute, "t2")

	cloud.keystoneDown.Store(true)
	after(59*time.Minute, "t2")
	clock.Advance(time.Minute)
	wantError(t, c.Login(t.Context()), "503")
}

func TestMissingEndpoint(t *testing.T) {
	c := answering(t, 200, underEveryKey("[]"))
	_, errType := c.ServiceClient(t.Context(), "dns")
	c.credentials.endpoint.Region = "two"
	_, errRegion := c.Providers(t.Context())
	if !errors.Is(errType, ErrNotInCatalog) || !errors.Is(errRegion, ErrNotInCatalog) {
		t.Errorf("errors = %v and %v, want ErrNotInCatalog", errType, errRegion)
	}
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	other := newScripted(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") })
	_, err := newScripted(t, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP).client(Options{}).Providers(t.Context())
	wantError(t, err, "redirected to another server")
}

func TestConnectionsAreKept(t *testing.T) {
	var dials atomic.Int64
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(string, string) { dials.Add(1) }})
	reads(ctx, answering(t, 200, underEveryKey("[]")))
	check(t, dials.Load(), nil, 1)
}

// silence is a transport that never answers.
type silence struct{ calls atomic.Int64 }

func (s *silence) RoundTrip(req *http.Request) (*http.Response, error) {
	s.calls.Add(1)
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func TestCallsTakeTurnsAndTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := &silence{}
		c := New(PasswordCredentials("http://127.0.0.1/v3", "user", "HUSH", "service"), Options{Concurrency: 2, Timeout: time.Second, Transport: network})
		start := time.Now()
		var calls sync.WaitGroup
		for range 6 {
			calls.Go(func() {
				_, _, err := c.PasswordLogin(t.Context(), "user", "", "HUSH", "web", "")
				wantError(t, err, "within 1s", "OS_AUTH_URL")
			})
		}
		synctest.Wait()
		check(t, network.calls.Load(), nil, 2)

		// The client's own login does not queue behind them, and outlives the caller who began it.
		impatient, cancel := context.WithCancel(t.Context())
		calls.Go(func() { wantError(t, c.Login(impatient), "canceled") })
		synctest.Wait()
		calls.Go(func() { wantError(t, c.Login(t.Context()), "within 1s") })
		synctest.Wait()
		cancel()
		check(t, network.calls.Load(), nil, 3)

		calls.Wait()
		check(t, time.Since(start), nil, 3*time.Second)
	})
}
