package cluster

import (
	"path/filepath"

	"github.com/croftworks/croft/state"
)

// CopyCaller is the name under which the cloud records the calls of a restored copy.
const CopyCaller = "the restored copy"

// RestoreCopy makes a backup, and starts it as another controller on the same cloud. The agents stay
// with the original, which keeps running.
func (h *Harness) RestoreCopy() *Harness {
	h.t.Helper()
	ctx := h.t.Context()
	copyConfig := Config{Dir: memoryDir(h.t), Cloud: h.Cloud, caller: CopyCaller}
	h.Must(h.State().Snapshot(ctx, filepath.Join(copyConfig.Dir, databaseFile)))

	snapshot, err := state.Open(ctx, copyConfig.stateConfig())
	h.Must(err)
	h.Must(snapshot.PrepareRestored(ctx))
	h.Must(snapshot.Close())

	restored, err := New(copyConfig)
	h.Must(err)
	h.t.Cleanup(func() { h.Must(restored.Close()) })
	return &Harness{Cluster: restored, Cloud: h.Cloud, UUID: h.UUID, Log: h.Log, t: h.t}
}
