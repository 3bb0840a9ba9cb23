package rest

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
)

// This file has what the clients of Gitea and GitLab have in common.

// TokenKey is the key of a forge's credential that has its token.
const TokenKey = "FORGE_TOKEN"

// Token returns the token in a source's credential.
func Token(source ci.Source) (string, error) {
	token := strings.TrimSpace(source.Secrets[TokenKey])
	if token == "" {
		return "", errors.Errorf("credential %q has no %s; store it with: croft credential set %[1]s", source.Forge.Credential, TokenKey)
	}
	return token, nil
}

// maxPages bounds a list, in case a forge ignores the number of the page.
const maxPages = 200

// AllPages returns the items of a list, each once. It calls fetch for each page, from 1, until that says that
// there are no more.
func AllPages[T any](idOf func(T) int64, fetch func(page string) (items []T, hasMore bool, err error)) ([]T, error) {
	var all []T
	seen := map[int64]bool{}
	for page := 1; page <= maxPages; page++ {
		items, hasMore, err := fetch(strconv.Itoa(page))
		if err != nil {
			return nil, err
		}
		// An item comes twice if the list has changed between two pages.
		countBefore := len(all)
		for _, item := range items {
			if id := idOf(item); !seen[id] {
				seen[id] = true
				all = append(all, item)
			}
		}
		if !hasMore || len(all) == countBefore {
			break
		}
	}
	return all, nil
}

// A Split divides the URL of a page into that of the forge itself, and the path within the forge.
type Split struct {
	Base string
	Path []string
}

// Splits returns each way to divide a page's URL, from the shortest base on. A forge can be served below a
// path, so only the forge can tell which is right.
func Splits(page *url.URL) []Split {
	segments := strings.FieldsFunc(page.EscapedPath(), func(r rune) bool { return r == '/' })
	base := page.Scheme + "://" + page.Host
	splits := []Split{{Base: base, Path: segments}}
	for i, segment := range segments {
		base += "/" + segment
		splits = append(splits, Split{Base: base, Path: segments[i+1:]})
	}
	return splits
}

// A Lazy is a value that is asked of a forge when it is first needed, and again after each failure. The zero
// value is ready to use.
type Lazy[T any] struct {
	mu    sync.Mutex
	value *T
}

// Get returns the value, which it has fetch find unless it is known.
func (l *Lazy[T]) Get(ctx context.Context, fetch func(context.Context) (T, error)) (T, error) {
	l.mu.Lock()
	known := l.value
	l.mu.Unlock()
	if known != nil {
		return *known, nil
	}

	// The lock is not held meanwhile, so that no caller waits for another's call to time out.
	value, err := fetch(ctx)
	if err != nil {
		return value, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = &value
	return value, nil
}

// Forget has the next Get ask again.
func (l *Lazy[T]) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = nil
}
