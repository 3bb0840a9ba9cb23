package executor

import (
	"cmp"
	"strings"
	"time"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// A reader turns the output of one step into the job's record, and sums it up.
type reader struct {
	record *record
	step   terraform.Step

	// planned is how many resources an apply has to do. If silent is set, the log
	// is already whole.
	planned int
	silent  bool

	// reviewed is set if a diff will sum the plan up.
	reviewed bool

	// carries are the ends of earlier lines that a secret may go on from, by
	// the resource that wrote them.
	carries map[string]string

	intentions []terraform.PlannedAction
	changes    job.Changes
	done       int
	applied    bool

	// failure is the first error. Plain lines that follow one are part of it.
	failure string
	failing bool
}

func (r *reader) read(e terraform.Event) {
	if r.carries == nil {
		r.carries = map[string]string{}
	}
	shown := launch.WithoutUserData(text.Uncoloured(e.Text))
	if e.Plain || e.Resource != "" {
		shown, r.carries[e.Resource] = r.record.masker.MaskPiece(r.carries[e.Resource], shown)
	} else {
		shown = r.record.masker.Mask(shown)
	}
	if e.Resource != "" {
		shown = terraform.MaskKeys(e.Resource, r.record.mask) + ": " + shown
	}
	r.tally(e, shown)
	if r.step != terraform.Apply {
		e.End = 0
	} else if e.Planned != nil {
		return // planning has said the same
	}
	if r.reviewed && e.Summary != nil {
		e.Level = job.Debug
	}
	if !r.silent && strings.TrimSpace(shown) != "" {
		r.record.add(job.Line{Time: cmp.Or(e.Time, time.Now()), Level: e.Level, Source: e.Source, Text: shown}, e.Cut, e.End)
	}
}

func (r *reader) tally(e terraform.Event, shown string) {
	const enough = 2000
	switch {
	case e.Level == job.Error && r.failure == "":
		r.failure, r.failing = strings.TrimPrefix(shown, "Error: "), e.Plain
		if e.Plain {
			r.failure += ":"
		}
	case r.failing && e.Plain && e.Level == job.Info && len(r.failure) < enough:
		r.failure += " " + shown
	default:
		r.failing = false
	}
	if e.Planned != nil && r.step == terraform.Plan {
		r.intentions = append(r.intentions, *e.Planned)
	}
	if e.Summary != nil {
		e.Summary.Outputs = r.changes.Outputs
		r.changes, r.applied = *e.Summary, e.Applied
	}
	r.changes.Outputs += e.Outputs
	if e.Done {
		r.done++
		percent := 0
		if r.planned > 0 {
			percent = 100 * r.done / r.planned
		}
		r.record.progress(e.Entry, percent)
	}
}
