package executor

import (
	"sync"

	"github.com/croftworks/croft/core/job"
)

// maxJournalBatch is how many entries of the journal one report carries.
const maxJournalBatch = 2000

// applyProgress is how far an apply has come. Its journal names each resource that was created or
// destroyed, so that the controller can list those that the last saved state lacks.
// The zero value is ready to use.
type applyProgress struct {
	mu            sync.Mutex
	percent       int
	unsentJournal []job.JournalEntry
}

// A progressBatch is the part of an apply's progress that one report carries.
type progressBatch struct {
	percent int
	journal []job.JournalEntry

	// more is set if further entries of the journal wait to be sent.
	more bool
}

// noteResourceDone records that the engine has finished with a resource. The entry is nil for a
// resource that was only changed.
func (p *applyProgress) noteResourceDone(entry *job.JournalEntry, percent int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.percent = percent
	if entry != nil {
		p.unsentJournal = append(p.unsentJournal, *entry)
	}
}

// nextBatch returns the same entries again, until markSent is called.
func (p *applyProgress) nextBatch() progressBatch {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := min(len(p.unsentJournal), maxJournalBatch)
	return progressBatch{percent: p.percent, journal: p.unsentJournal[:count], more: count < len(p.unsentJournal)}
}

// markSent forgets the next count entries of the journal, which need not be sent again.
func (p *applyProgress) markSent(count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unsentJournal = p.unsentJournal[count:]
}
