package tfe

import (
	"sync"

	"github.com/croftworks/croft/core/job"
)

// maxCursors bounds the memory of logCursors. A log that has lost its cursor is only read from its start once more.
const maxCursors = 10_000

// A logCursor says at which offset a log's text is after some of its lines.
type logCursor struct {
	lines  int
	offset int
}

// logCursors remembers how far each log has been read, so that following one does not read it all each time.
type logCursors struct {
	mu    sync.Mutex
	byJob map[job.ID]logCursor
}

// before returns a cursor of a log that is not beyond an offset.
func (c *logCursors) before(id job.ID, offset int) logCursor {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cursor := c.byJob[id]; cursor.offset <= offset {
		return cursor
	}
	return logCursor{}
}

func (c *logCursors) remember(id job.ID, cursor logCursor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byJob == nil || len(c.byJob) >= maxCursors {
		c.byJob = map[job.ID]logCursor{}
	}
	c.byJob[id] = cursor
}
