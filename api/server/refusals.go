package server

import (
	"context"
	"fmt"
	"path"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/time/rate"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// Each token has this many of its refused calls logged at once, and then one in each interval.
// So a script that loops can neither keep the database writing nor hide the refusals of others.
const (
	refusalBurst    = 20
	refusalInterval = time.Minute
)

// A refusalLog puts into the audit log the calls that a token had no right to make.
type refusalLog struct {
	state  *state.State
	logger loggo.Logger

	mu      sync.Mutex
	budgets map[string]*refusalBudget
}

// A refusalBudget is that of one token.
type refusalBudget struct {
	limiter *rate.Limiter

	// skipped counts its refusals since the last that was logged.
	skipped int
}

func newRefusalLog(c Config) *refusalLog {
	return &refusalLog{state: c.State, logger: c.Logger, budgets: map[string]*refusalBudget{}}
}

// note logs a call if err says that it was refused for want of a right.
func (l *refusalLog) note(ctx context.Context, actor *state.Actor, procedure string, err error) {
	if !errors.Is(err, errors.Forbidden) && connect.CodeOf(err) != connect.CodePermissionDenied {
		return
	}
	skipped, allowed := l.spend(actor.Token.Name, time.Now())
	if !allowed {
		return
	}
	deed := actor.Entry
	if deed.Action == "" {
		deed.Action = ruleFor(procedure).action
	}
	if deed.Action == "" {
		deed.Action = path.Base(procedure)
	}
	// The action differs from that of a call that was carried out, so that no reader takes it for one.
	deed.Action = text.Line(deed.Action) + " (refused)"
	reason := err.Error()
	if skipped > 0 {
		reason = fmt.Sprintf("after %s not logged: %s", text.Count(skipped, "refusal"), reason)
	}
	if deed.Detail != "" {
		reason += "; " + deed.Detail
	}
	deed.Model, deed.Detail = text.Line(deed.Model), text.Line(text.Mask(reason))
	// A caller that hangs up must not so stay out of the log.
	if err := l.state.LogRefusal(context.WithoutCancel(ctx), actor.Token, deed); err != nil {
		l.logger.Warningf("cannot log that token %q was refused: %v", actor.Token.Name, err)
	}
}

// spend reports whether a token's refusal is to be logged, and how many before it were not.
func (l *refusalLog) spend(token string, now time.Time) (skipped int, allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	budget := l.budgets[token]
	if budget == nil {
		// A budget that is full again says nothing, and its token may be gone.
		for name, other := range l.budgets {
			if other.skipped == 0 && other.limiter.TokensAt(now) >= refusalBurst {
				delete(l.budgets, name)
			}
		}
		budget = &refusalBudget{limiter: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
		l.budgets[token] = budget
	}
	if !budget.limiter.AllowN(now, 1) {
		budget.skipped++
		return 0, false
	}
	skipped, budget.skipped = budget.skipped, 0
	return skipped, true
}
