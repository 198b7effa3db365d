package admin

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

// The sizes of a page.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// paging is the limit and cursor of a request.
type paging struct {
	limit  *int
	cursor *string
}

func (p paging) size() int { return min(cmp.Or(max(value(p.limit), 0), defaultLimit), maxLimit) }

// position returns what the cursor stands for, or "" on the first page.
func (p paging) position() (string, error) {
	if value(p.cursor) == "" {
		return "", nil
	}
	text, err := base64.RawURLEncoding.DecodeString(*p.cursor)
	position, ours := strings.CutPrefix(string(text), cursorMark)
	if err != nil || !ours {
		return "", errBadCursor()
	}
	return position, nil
}

const cursorMark = "after:"

func errBadCursor() error { return Invalid("cursor", "is not the next_cursor of a page of this list") }

func cursorAfter(position string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(cursorMark + position))
}

// page orders items by their unique keys and returns those after the cursor. The cursor is
// a key, not an offset, so items that come or go make no other repeat or be skipped.
func page[T any](all []T, p paging, key func(T) string) (items []T, next string, err error) {
	after, err := p.position()
	if err != nil {
		return nil, "", err
	}
	type keyed struct {
		key   string
		index int
	}
	rest := make([]keyed, 0, len(all))
	for i, item := range all {
		if k := key(item); after == "" || k > after {
			rest = append(rest, keyed{k, i})
		}
	}
	slices.SortFunc(rest, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	if size := p.size(); len(rest) > size {
		rest, next = rest[:size], cursorAfter(rest[size-1].key)
	}
	return mapped(rest, func(k keyed) T { return all[k.index] }), next, nil
}

func joinKey(parts ...string) string { return strings.Join(parts, "\x00") }

// mapped never returns nil, which JSON would spell as null.
func mapped[A, B any](list []A, convert func(A) B) []B {
	result := make([]B, len(list))
	for i, item := range list {
		result[i] = convert(item)
	}
	return result
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// matches reports whether a filter is absent, empty or equal to the text.
func matches[T ~string](filter *T, text string) bool {
	return value(filter) == "" || string(*filter) == text
}
