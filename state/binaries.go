package state

import (
	"context"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/watcher"
)

// AddBinary stores an agent, in the place of any other of its version and platform.
func (st *State) AddBinary(ctx context.Context, b launch.Binary, content []byte) error {
	slot := b.Version + "/" + b.String()
	return st.write(ctx, func(t *tx) error {
		t.notify(topic{kind: binariesTopic}, b.SHA256)
		if err := t.exec(`DELETE FROM binaries WHERE slot = $1`, slot); err != nil {
			return err
		}
		return t.exec(`INSERT INTO binaries (sha256, slot, content) VALUES ($1, $2, $3)`, b.SHA256, slot, content)
	})
}

// WatchBinaries watches the checksums of the agents that users added.
func (st *State) WatchBinaries(ctx context.Context) (watcher.Watcher[string], error) {
	return watchKeys[string](ctx, st, topic{kind: binariesTopic}, `SELECT sha256 FROM binaries`)
}

// Binary returns the agent with a checksum, or nil.
func (st *State) Binary(ctx context.Context, sha256 string) ([]byte, error) {
	return reads(ctx, st, func(t *tx) ([]byte, error) {
		return one[[]byte](t, `SELECT content FROM binaries WHERE sha256 = $1`, sha256)
	})
}
