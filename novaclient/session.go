package novaclient

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"golang.org/x/sync/singleflight"
)

// renewalRetry spaces the attempts to replace a token that still works.
const renewalRetry = 10 * time.Second

// session is one token of the client's own.
type session struct {
	token    string
	identity Token
	catalog  []tokens.CatalogEntry
	expires  time.Time // On our clock, which need not agree with Keystone's.
	renewAt  time.Time // Guarded by Client.mu.
}

// Login makes sure that the client has a token.
func (c *Client) Login(ctx context.Context) error {
	_, err := c.currentSession(ctx)
	return err
}

// Token returns the client's own token.
func (c *Client) Token(ctx context.Context) (string, error) {
	s, err := c.currentSession(ctx)
	if err != nil {
		return "", err
	}
	return s.token, nil
}

// Identity describes the client's own token.
func (c *Client) Identity(ctx context.Context) (Token, error) {
	s, err := c.currentSession(ctx)
	if err != nil {
		return Token{}, err
	}
	identity := s.identity
	identity.Roles = slices.Clone(identity.Roles)
	return identity, nil
}

// currentSession waits for Keystone only if there is no usable token. One near
// its end is replaced in the background.
func (c *Client) currentSession(ctx context.Context) (*session, error) {
	now := c.clock.Now()
	c.mu.Lock()
	s := c.session
	due := s != nil && !now.Before(s.renewAt)
	if due {
		s.renewAt = now.Add(renewalRetry)
	}
	c.mu.Unlock()

	if s == nil || !now.Before(s.expires) {
		return c.replaceSession(ctx, s)
	}
	if due {
		c.renew(ctx, s)
	}
	return s, nil
}

func (c *Client) replaceSession(ctx context.Context, old *session) (*session, error) {
	select {
	case result := <-c.renew(ctx, old):
		s, _ := result.Val.(*session)
		return s, result.Err
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the login to Keystone at %s: %w", c.ownLogins.Endpoint, ctx.Err())
	}
}

// renew logs in once for all who hold the old session, even if the first of them gives up.
func (c *Client) renew(ctx context.Context, old *session) <-chan singleflight.Result {
	return c.renewal.DoChan(fmt.Sprintf("%p", old), func() (any, error) {
		c.mu.Lock()
		s := c.session
		c.mu.Unlock()
		if s != old {
			return s, nil
		}
		s, err := c.login(context.WithoutCancel(ctx))
		if err != nil {
			return nil, loginError{err}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.session = s
		return s, nil
	})
}

func (c *Client) login(ctx context.Context) (*session, error) {
	auth, now := c.credentials.auth, c.clock.Now()
	var (
		token  = auth.TokenID
		record tokenRecord
		err    error
	)
	// Exchanging a token without naming a scope would lose the one it has.
	asGiven := token != "" && *auth.Scope == gophercloud.AuthScope{}
	if asGiven {
		record, err = readToken(send(ctx, c.ownLogins, "auth/tokens", map[string]string{"X-Auth-Token": token, subjectHeader: token}))
	} else {
		token, record, err = issueToken(ctx, c.ownLogins, auth)
	}
	switch {
	case auth.TokenID != "" && (refusedWith(err, http.StatusUnauthorized) || refusedWith(err, http.StatusNotFound)):
		return nil, fmt.Errorf("the token has expired or is not valid for this scope at %s: set a new OS_TOKEN", c.ownLogins.Endpoint)
	case refusedWith(err, http.StatusUnauthorized):
		return nil, fmt.Errorf("the credentials were refused (401) at %s: check OS_USERNAME, OS_PASSWORD and OS_USER_DOMAIN_NAME or the application credential, "+
			"and that the user has a role on OS_PROJECT_NAME (or the same keys in clouds.yaml)", c.ownLogins.Endpoint)
	case err != nil:
		return nil, keystone.explain(c.ownLogins.ServiceURL("auth/tokens"), err)
	}

	life := record.ExpiresAt.Sub(record.IssuedAt)
	if asGiven || record.IssuedAt.IsZero() {
		life = record.ExpiresAt.Sub(now)
	}
	return &session{token: token, identity: record.token(), catalog: record.Catalog, expires: now.Add(life), renewAt: now.Add(life / 5 * 4)}, nil
}
