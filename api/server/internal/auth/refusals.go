package auth

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/time/rate"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// Each token has refusalBurst of its refused calls logged at once, and then one in each
// refusalInterval. So a script that loops can neither keep the database writing, nor push the
// refusals of other tokens out of the log.
const (
	refusalBurst    = 20
	refusalInterval = time.Minute
)

// A refusalLog puts into the audit log the calls that a token had no right to make.
type refusalLog struct {
	state  *state.State
	logger loggo.Logger

	mu sync.Mutex

	// budgets are by the token's name.
	budgets map[string]*refusalBudget
}

// A refusalBudget limits how many refusals of one token are logged.
type refusalBudget struct {
	limiter *rate.Limiter

	// skipped counts the token's refusals since the last that was logged.
	skipped int
}

func newRefusalLog(st *state.State, logger loggo.Logger) *refusalLog {
	return &refusalLog{state: st, logger: logger, budgets: map[string]*refusalBudget{}}
}

// record logs a call if its caller has a token, and err says that the token lacks a right. For any
// other call or error, and for nil, it does nothing.
func (l *refusalLog) record(ctx context.Context, c *call, err error) {
	// A refusal by another controller arrives with a code, and not with a kind.
	lacksRight := errors.Is(err, errors.Forbidden) || connect.CodeOf(err) == connect.CodePermissionDenied
	if !c.hasToken() || !lacksRight {
		return
	}
	skipped, allowed := l.spendBudget(c.token.Name, time.Now())
	if !allowed {
		return
	}

	// A caller must not be able to stay out of the log by hanging up.
	ctx = context.WithoutCancel(ctx)
	if err := l.state.LogRefusal(ctx, c.token, refusalEntry(c, err, skipped)); err != nil {
		l.logger.Warningf("cannot log that token %q was refused: %v", c.token.Name, err)
	}
}

// refusalEntry returns the audit entry of a refused call. Skipped is how many of the token's
// refusals before it were not logged.
func refusalEntry(c *call, refusal error, skipped int) access.AuditEntry {
	// The entry has an action and a detail only if the request was read before it was refused.
	entry := c.actor.Entry

	detail := refusal.Error()
	if skipped > 0 {
		detail = fmt.Sprintf("after %s not logged: %s", text.Count(skipped, "refusal"), detail)
	}
	if entry.Detail != "" {
		detail += "; " + entry.Detail
	}

	action := cmp.Or(entry.Action, c.rule.action, path.Base(c.path))
	// The suffix keeps any reader of the log from taking this for a call that was carried out.
	entry.Action = text.Line(action) + " (refused)"
	entry.Model = text.Line(entry.Model)
	entry.Detail = text.Line(text.Mask(detail))
	return entry
}

// spendBudget reports whether a token's refusal is to be logged and, if so, how many before it
// were not.
func (l *refusalLog) spendBudget(tokenName string, now time.Time) (skipped int, allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	budget := l.budgets[tokenName]
	if budget == nil {
		l.dropFullBudgets(now)
		budget = &refusalBudget{limiter: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
		l.budgets[tokenName] = budget
	}

	if allowed := budget.limiter.AllowN(now, 1); !allowed {
		budget.skipped++
		return 0, false
	}
	skipped = budget.skipped
	budget.skipped = 0
	return skipped, true
}

// dropFullBudgets forgets the budgets that are as good as new, since their tokens may be gone.
func (l *refusalLog) dropFullBudgets(now time.Time) {
	for tokenName, budget := range l.budgets {
		if budget.skipped == 0 && budget.limiter.TokensAt(now) >= refusalBurst {
			delete(l.budgets, tokenName)
		}
	}
}
