package novaclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// maxAnswerBytes is many times the largest real answer, the unpaged list of providers.
const maxAnswerBytes = 256 << 20

// limiter bounds the number and the duration of calls to one service. It reads
// each answer to its end, so no caller can keep a turn or spoil a connection.
type limiter struct {
	next    http.RoundTripper
	timeout time.Duration
	turns   chan struct{}
}

func newLimiter(o Options) limiter {
	return limiter{o.Transport, o.Timeout, make(chan struct{}, o.Concurrency)}
}

// answerBody is an answer that is in memory already.
type answerBody struct{ *bytes.Buffer }

func (answerBody) Close() error { return nil }

func (l limiter) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	ctx, cancel := context.WithTimeout(req.Context(), l.timeout)
	defer cancel()
	resp, err := l.fetch(req.WithContext(ctx))
	if err != nil && ctx.Err() != nil && req.Context().Err() == nil {
		return nil, fmt.Errorf("no complete answer within %s: %w", l.timeout, ctx.Err())
	}
	return resp, err
}

func (l limiter) fetch(req *http.Request) (*http.Response, error) {
	resp, err := l.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	wire := resp.Body
	defer func() { _ = wire.Close() }()
	const mostOnTrust = 16 << 20
	body := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), mostOnTrust)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(wire, maxAnswerBytes+1)); err != nil {
		return nil, fmt.Errorf("the answer was cut short: %w", err)
	}
	if body.Len() > maxAnswerBytes {
		return nil, fmt.Errorf("the answer is longer than %d MiB", maxAnswerBytes>>20)
	}
	resp.Body = answerBody{body}
	return resp, nil
}

// authenticator adds the client's token to a call, and repeats the call once
// with a new token if that one is refused. gophercloud's own reauthentication
// cannot start without a token, and fails all waiting calls when the one that
// began it is cancelled.
type authenticator struct {
	client *Client
	next   http.RoundTripper
}

func (a authenticator) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	s, err := a.client.currentSession(ctx)
	if err != nil {
		return nil, err
	}
	resp, err := a.next.RoundTrip(withToken(req, s.token))
	if err != nil || resp.StatusCode != http.StatusUnauthorized || req.Body != nil && req.GetBody == nil {
		return resp, err
	}
	_ = resp.Body.Close()

	if s, err = a.client.replaceSession(ctx, s); err != nil {
		return nil, err
	}
	again := withToken(req, s.token)
	if req.Body != nil {
		if again.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return a.next.RoundTrip(again)
}

func withToken(req *http.Request, token string) *http.Request {
	req = req.Clone(req.Context())
	req.Header.Set("X-Auth-Token", token)
	return req
}
