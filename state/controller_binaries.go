package state

import (
	"context"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// AddBinary stores an agent binary, in the place of any other of its version and platform.
func (st *State) AddBinary(ctx context.Context, binary launch.Binary, content []byte) error {
	slot := binary.Version + "/" + binary.String()
	return st.write(ctx, func(t *tx) error {
		t.Notify(controllerTopic(binariesTopic), binary.SHA256)
		if err := t.Exec(`DELETE FROM binaries WHERE slot = $1`, slot); err != nil {
			return err
		}
		return t.Exec(`INSERT INTO binaries (sha256, slot, content) VALUES ($1, $2, $3)`, binary.SHA256, slot, content)
	})
}

// WatchBinaries watches the checksums of the agent binaries that users added.
func (st *State) WatchBinaries(ctx context.Context) (watcher.Watcher[string], error) {
	return store.WatchKeys[string](ctx, st.db, controllerTopic(binariesTopic), `SELECT sha256 FROM binaries`)
}

// Binary returns the agent binary with a SHA-256 checksum, or nil.
func (st *State) Binary(ctx context.Context, checksum string) ([]byte, error) {
	return withResult(ctx, st.read, func(t *tx) ([]byte, error) {
		return store.Value[[]byte](t, `SELECT content FROM binaries WHERE sha256 = $1`, checksum)
	})
}
