package app

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
)

// reloading is a value parsed from files, which follows them when they change.
// It compares contents, since a renewal need change neither size nor time.
type reloading[T any] struct {
	setting string
	paths   []string
	parse   func(contents [][]byte) (T, error)
	log     *slog.Logger

	mu       sync.Mutex
	contents [][]byte
	value    T
}

func newReloading[T any](setting string, log *slog.Logger, parse func([][]byte) (T, error), paths ...string) (*reloading[T], error) {
	r := &reloading[T]{setting: setting, paths: paths, parse: parse, log: log}
	if _, err := r.refresh(); err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return r, nil
}

// get keeps the last good value while the files are bad, as they are halfway through a renewal.
func (r *reloading[T]) get() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if changed, err := r.refresh(); changed && err != nil {
		r.log.Warn("keeping the former certificate", "setting", r.setting, "error", err)
	} else if changed {
		r.log.Info("reloaded a certificate", "setting", r.setting)
	}
	return r.value
}

func (r *reloading[T]) refresh() (changed bool, err error) {
	contents := make([][]byte, len(r.paths))
	for i := 0; i < len(r.paths) && err == nil; i++ {
		contents[i], err = os.ReadFile(r.paths[i])
	}
	if slices.EqualFunc(contents, r.contents, bytes.Equal) {
		return false, err
	}
	if r.contents = contents; err != nil {
		return true, err
	}
	value, err := r.parse(contents)
	if err == nil {
		r.value = value
	}
	return true, err
}
