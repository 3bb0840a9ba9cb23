package state

import (
	"context"
	"strings"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// Controllers that share a database tell each other, through the table "presence", which agents
// and executors are connected to them. A row has a subject, which is one agent or all executors,
// and the term of the controller that it is connected to.

// Announce tells the other controllers who has connected to this one, and who has left.
func (term *Term) Announce(ctx context.Context, update presence.Update) error {
	return term.write(ctx, func(t *tx) error {
		if update.Full {
			if err := t.dropPresenceOf(term.number); err != nil {
				return err
			}
		}
		for subject, connected := range update.Agents {
			if err := term.setPresence(t, subject, connected, nil); err != nil {
				return err
			}
		}

		// A nil list means that the executors have not changed, and an empty one that none is left.
		if update.Executors == nil {
			return nil
		}
		return term.setPresence(t, presence.AllExecutors, len(update.Executors) > 0, update.Executors)
	})
}

func (term *Term) setPresence(t *tx, subject presence.Subject, connected bool, executors []job.Executor) error {
	t.Notify(controllerTopic(presenceTopic), string(subject))
	if !connected {
		return t.Exec(`DELETE FROM presence WHERE subject = $1 AND term = $2`, subject, term.number)
	}
	return t.Exec(`INSERT INTO presence (subject, term, since, executors) VALUES ($1, $2, $3, $4)
		ON CONFLICT (subject, term) DO UPDATE SET since = $3, executors = $4`,
		subject, term.number, t.timestamp(), store.JSON(executors))
}

// WatchPeerReports watches the subjects that controllers announce.
func (term *Term) WatchPeerReports(ctx context.Context) (watcher.Watcher[presence.Subject], error) {
	return store.WatchKeys[presence.Subject](ctx, term.db, controllerTopic(presenceTopic),
		`SELECT DISTINCT subject FROM presence`)
}

// PeerReports returns what the other controllers have announced of some subjects.
func (term *Term) PeerReports(ctx context.Context, subjects []presence.Subject) (presence.PeerReports, error) {
	type presenceRow struct {
		subject   presence.Subject
		term      peer.Term
		executors []job.Executor
	}
	targets := func(row *presenceRow) []any { return []any{&row.subject, &row.term, store.JSON(&row.executors)} }

	return withResult(ctx, term.read, func(t *tx) (presence.PeerReports, error) {
		rows, err := store.Rows(t, targets,
			`SELECT subject, term, executors FROM presence WHERE term <> $1 AND subject `+t.InJSONArray()+` ORDER BY since`,
			term.number, store.JSON(subjects))
		if err != nil {
			return presence.PeerReports{}, err
		}
		reports := presence.PeerReports{Agents: map[presence.Subject][]peer.Term{}}
		for _, row := range rows {
			reports.Agents[row.subject] = append(reports.Agents[row.subject], row.term)
			reports.Executors = append(reports.Executors, row.executors...)
		}

		reports.Removed, err = t.removedAgents(subjects, reports.Agents)
		if err != nil {
			return presence.PeerReports{}, err
		}
		reports.Live, err = store.Values[peer.Term](t, `SELECT term FROM peers WHERE term <> 0`)
		return reports, err
	})
}

// removedAgents says, for each agent that no other controller has, whether its machine is gone.
// Only a model's holder watches its machines, so the other controllers learn in this way which
// agents they can forget.
func (t *tx) removedAgents(
	subjects []presence.Subject,
	connected map[presence.Subject][]peer.Term,
) (map[presence.Subject]bool, error) {
	removed := map[presence.Subject]bool{}
	for _, subject := range subjects {
		modelUUID, id, isAgent := strings.Cut(string(subject), "/")
		if !isAgent || len(connected[subject]) > 0 {
			continue
		}
		gone, err := store.Value[bool](t,
			`SELECT NOT EXISTS (SELECT 1 FROM machines WHERE model = $1 AND id = $2 AND life <> 'dead')`, modelUUID, id)
		if err != nil {
			return nil, err
		}
		removed[subject] = gone
	}
	return removed, nil
}
