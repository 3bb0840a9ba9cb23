package provisioner

import (
	"context"
	"strings"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/cloudcall"
)

const (
	consoleInterval = time.Second

	// These keep the commit of one round small. A console that is left out has its turn in the next.
	maxConsolesInRound = 16
	maxConsoleLines    = 1000
)

// consoles follows the consoles of the owner's instances, in rounds, if the broker can do that.
type consoles struct {
	// next is when the next round begins. pending counts what the last one still waits for.
	next    time.Time
	pending int

	// offsets has how far each console has been stored. A new task begins at 0.
	offsets map[instance.ID]int64
}

// A consoleRead is the reading of one console in a round.
type consoleRead struct {
	id     instance.ID
	offset int64
	change provision.Console
}

// dispatchConsoles begins a round, if one is due.
func (t *task) dispatchConsoles(now time.Time) {
	follower, canFollow := t.environ.(environs.ConsoleFollower)
	if !canFollow || len(t.byInstance) == 0 || t.consoles.pending > 0 || now.Before(t.consoles.next) {
		return
	}

	var reads []consoleRead
	offsets := map[instance.ID]int64{}
	for id, e := range t.byInstance {
		offsets[id] = t.consoles.offsets[id]
		reads = append(reads, consoleRead{id: id, offset: offsets[id], change: provision.Console{Machine: e.ID, Token: e.Attempt.Token}})
	}
	t.consoles = consoles{next: now.Add(consoleInterval), pending: 1, offsets: offsets}

	secrets := t.settings.SecretValues()
	t.inBackground(func() func() {
		news := readConsoles(t.ctx, follower, reads, secrets)
		return func() { t.storeConsoles(news) }
	})
}

// readConsoles returns the reads that have found something new. A console that cannot be read is tried
// again in the next round.
func readConsoles(ctx context.Context, follower environs.ConsoleFollower, reads []consoleRead, secrets []string) []consoleRead {
	var news []consoleRead
	for _, read := range reads {
		updated, err := cloudcall.Do(ctx, func(ctx context.Context) (consoleRead, error) {
			output, end, err := follower.ConsoleAfter(ctx, read.id, read.offset)
			change := read.change
			change.Lines = consoleLines(output, read.offset, end, secrets, time.Now())
			return consoleRead{id: read.id, offset: end, change: change}, err
		})
		if err == nil && updated.offset > read.offset {
			news = append(news, updated)
		}
		if len(news) == maxConsolesInRound {
			break
		}
	}
	return news
}

// consoleLines returns the latest lines of some output that ends at the offset end, without colours or
// secrets. A note stands for whatever is left out after the offset stored.
func consoleLines(output string, stored, end int64, secrets []string, now time.Time) []work.Line {
	var lines []work.Line
	offset := end - int64(len(output))
	isComplete := offset == stored
	for raw := range strings.Lines(output) {
		offset += int64(len(raw))
		if line := launch.Scrub(raw, secrets...); line != "" {
			lines = append(lines, work.Line{Source: work.Console, Number: offset, Time: now, Text: line})
		}
	}
	if len(lines) == 0 || (isComplete && len(lines) <= maxConsoleLines) {
		return lines
	}

	lines = lines[max(0, len(lines)-maxConsoleLines):]
	lines[0].Text = "(lines are lost here: they came too fast)"
	return lines
}

func (t *task) storeConsoles(news []consoleRead) {
	t.consoles.pending = len(news)
	for _, read := range news {
		t.consoles.offsets[read.id] = read.offset
		t.commit(read.change, func(provision.Result) { t.consoles.pending-- })
	}
}
