package terraform

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
)

// ProviderCache is the directory that keeps providers for all jobs. An engine
// trusts what it finds there, and writes to it with no care for others.
type ProviderCache string

func (c ProviderCache) sealsFile() string { return string(c) + ".json" }

// Use runs an init with the cache to itself. Each entry is sealed when an init
// has succeeded, so one that has no seal, or no longer fits it, is half written
// or damaged. Use removes those first, and tells note.
func (c ProviderCache) Use(ctx context.Context, note func(format string, args ...any), init func() error) error {
	unlock, err := lock(ctx, string(c)+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.MkdirAll(string(c), 0o755); err != nil {
		return errors.Trace(err)
	}
	var sealed map[string]string
	data, _ := os.ReadFile(c.sealsFile())
	_ = json.Unmarshal(data, &sealed) // without seals, every entry is fetched again
	for entry, seal := range c.seals() {
		if seal == sealed[entry] {
			continue
		}
		note("the cached provider %s is damaged or unfinished, and is dropped", entry)
		if err := os.RemoveAll(filepath.Join(string(c), entry)); err != nil {
			return errors.Trace(err)
		}
	}
	if err := init(); err != nil {
		return err
	}
	now := c.seals()
	if maps.Equal(now, sealed) {
		return nil
	}
	data, _ = json.Marshal(now) // strings always encode
	return errors.Trace(renameio.WriteFile(c.sealsFile(), data, 0o600, renameio.WithTempDir(filepath.Dir(string(c)))))
}

// seals sums up the names, sizes, modes and times of each entry's files. Reading
// them too would cost every job a second for a large provider.
func (c ProviderCache) seals() map[string]string {
	files := os.DirFS(string(c))
	entries, _ := fs.Glob(files, "*/*/*/*/*") // HOST/NAMESPACE/TYPE/VERSION/PLATFORM
	seals := map[string]string{}
	for _, entry := range entries {
		if filepath.Ext(entry) == ".lock" {
			continue // OpenTofu's own
		}
		sum := sha256.New()
		err := fs.WalkDir(files, entry, func(name string, _ fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = fs.Stat(files, name)
			}
			if err == nil && !info.IsDir() {
				_, err = fmt.Fprintln(sum, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
			}
			return err
		})
		seals[entry] = fmt.Sprintf("%x %v", sum.Sum(nil), err == nil)
	}
	return seals
}
