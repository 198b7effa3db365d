package novaclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// scripted is a cloud whose Keystone issues the tokens "t1", "t2" and so on,
// and whose other answers are the test's, byte for byte.
type scripted struct {
	*httptest.Server
	logins       atomic.Int64
	keystoneDown atomic.Bool
	loginBody    atomic.Value
}

func newScripted(tb testing.TB, answer http.HandlerFunc) *scripted {
	tb.Helper()
	s := &scripted{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Path != "/v3/auth/tokens" {
			answer(w, r)
			return
		}
		if s.keystoneDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		s.loginBody.Store(string(body))
		var catalog []string
		for _, kind := range []string{"compute", "placement", "resources"} {
			catalog = append(catalog, fmt.Sprintf(`{"type":%q,"endpoints":[{"interface":"public","region_id":"one","url":"http://%s/%[1]s"}]}`, kind, r.Host))
		}
		w.Header().Set(subjectHeader, fmt.Sprint("t", s.logins.Add(1)))
		// Keystone's clock is far from ours.
		reply(http.StatusCreated, `{"token":{"user":{"id":"u"},"issued_at":"2001-01-01T00:00:00.000000Z","expires_at":"2001-01-01T01:00:00.000000Z","catalog":[`+strings.Join(catalog, ",")+`]}}`)(w, r)
	}))
	tb.Cleanup(s.Close)
	return s
}

func (s *scripted) client(options Options) *Client {
	return New(PasswordCredentials(s.URL, "user", "HUSH", "service"), options)
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func answering(tb testing.TB, status int, body string) *Client {
	tb.Helper()
	return newScripted(tb, reply(status, body)).client(Options{})
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	if strings.Contains(err.Error(), "HUSH") {
		t.Errorf("error %q gives away a secret", err)
	}
}
