package novaclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"

	"github.com/go-faster/jx"
	"github.com/goccy/go-json"
	"github.com/gophercloud/gophercloud/v2"
)

// maxPages ends a list that never does. Nova's pages hold 1,000 records by default.
const maxPages = 10_000

// plainID matches the IDs that may go into a path.
var plainID = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,254}$`)

// document is the members of an answer that is known to be well-formed JSON.
type document map[string]jx.Raw

// decode fills v from a member that must be there. The strings in v may point
// into a copy of the whole member, so whoever keeps one clones it.
func (d document) decode(key string, v any) error {
	raw := d[key]
	if raw == nil || raw.Type() == jx.Null {
		return fmt.Errorf("%q is missing", key)
	}
	if err := json.Unmarshal(raw, v); err != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	return nil
}

// readDocument takes the results of a gophercloud call that kept its body.
func readDocument(resp *http.Response, err error) (document, error) {
	if err != nil {
		return nil, asRefusal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, ok := resp.Body.(answerBody)
	if !ok {
		return nil, errors.New("the call went past the limiter")
	}
	doc, d := document{}, jx.DecodeBytes(body.Bytes())
	err = d.Obj(func(d *jx.Decoder, key string) (err error) {
		doc[key], err = d.Raw()
		return err
	})
	if err != nil || !atEnd(d) {
		return nil, fmt.Errorf("the body (%d bytes of %q) is not a complete JSON object", body.Len(), resp.Header.Get("Content-Type"))
	}
	return doc, nil
}

func atEnd(d *jx.Decoder) bool {
	return d.Next() == jx.Invalid && errors.Is(d.Skip(), io.EOF)
}

func send(ctx context.Context, client *gophercloud.ServiceClient, path string, headers map[string]string) (document, error) {
	return readDocument(client.Get(ctx, client.ServiceURL(path), nil, //nolint:bodyclose // readDocument closes it.
		&gophercloud.RequestOpts{KeepResponseBody: true, OkCodes: []int{http.StatusOK}, MoreHeaders: headers}))
}

// get hands one answer to use, whose errors say what is wrong with that answer.
func (c *Client) get(ctx context.Context, s service, path string, use func(document) error) error {
	client, err := c.serviceClient(ctx, s)
	if err != nil {
		return err
	}
	doc, err := send(ctx, client, path, nil)
	if err == nil {
		err = use(doc)
	}
	if err != nil {
		return s.explain(client.ServiceURL(path), err)
	}
	return nil
}

// getObject is get for a path with one %s, about an object that may not exist.
func (c *Client) getObject(ctx context.Context, s service, path, id string, use func(document) error) error {
	if !plainID.MatchString(id) {
		return fmt.Errorf("%.64q is not an ID in %s", id, s.name)
	}
	path = fmt.Sprintf(path, id)
	err := c.get(ctx, s, path, use)
	if saysMissing(err, id) {
		return fmt.Errorf("%s in %s: %w", path, s.name, ErrNotFound)
	}
	return err
}

// listing is a list of records R, of which the caller sees T.
type listing[R, T any] struct {
	service   service
	path, key string
	query     url.Values
	// convert checks a record, and says whether to keep it.
	convert func(*R) (T, bool, error)
	// marker is set if the list must be read until a page is empty, because
	// even a page without a link may not be the last.
	marker func(*R) string
}

func (l listing[R, T]) all(ctx context.Context, c *Client) ([]T, error) {
	var all []T
	err := l.pages(ctx, c, func(page []T) error {
		all = append(all, page...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// pages stands in for gophercloud's pager, which decodes each page twice and
// takes an empty answer for an empty list.
func (l listing[R, T]) pages(ctx context.Context, c *Client, each func([]T) error) error {
	query, seen := url.Values{}, map[string]bool{}
	maps.Copy(query, l.query)
	for {
		var (
			page   []T
			marker string
			path   = l.path
		)
		if len(query) > 0 {
			path += "?" + query.Encode()
		}
		err := c.get(ctx, l.service, path, func(doc document) (err error) {
			page, marker, err = l.readPage(doc)
			if err == nil && marker != "" && (seen[marker] || len(seen) >= maxPages) {
				err = fmt.Errorf("the list has no end after %d pages", len(seen)+1)
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := each(page); err != nil || marker == "" {
			return err
		}
		seen[marker] = true
		query.Set("marker", marker)
	}
}

func (l listing[R, T]) readPage(doc document) (page []T, marker string, err error) {
	var records []R
	if err := doc.decode(l.key, &records); err != nil {
		return nil, "", err
	}
	page = make([]T, 0, len(records))
	for i := range records {
		item, keep, err := l.convert(&records[i])
		if err != nil {
			return nil, "", fmt.Errorf("%s[%d]: %w", l.key, i, err)
		}
		if keep {
			page = append(page, item)
		}
	}
	marker, err = nextMarker(doc, l.key+"_links")
	if marker == "" && l.marker != nil && len(records) > 0 {
		marker = l.marker(&records[len(records)-1])
	}
	return page, marker, err
}

// nextMarker takes only the marker from the link. Behind a proxy the rest often
// names an address that we cannot reach, or should not send a token to.
func nextMarker(doc document, key string) (string, error) {
	if raw := doc[key]; raw == nil || raw.Type() == jx.Null {
		return "", nil
	}
	var links []struct{ Rel, Href string }
	if err := doc.decode(key, &links); err != nil {
		return "", err
	}
	for _, link := range links {
		if link.Rel != "next" {
			continue
		}
		next, err := url.Parse(link.Href)
		if err != nil || next.Query().Get("marker") == "" {
			return "", errors.New("the link to the next page has no marker")
		}
		return next.Query().Get("marker"), nil
	}
	return "", nil
}

func lacks(fields string) error { return fmt.Errorf("the record lacks %s", fields) }
