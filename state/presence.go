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

// Announce tells the other controllers who has connected to this one, and who has left.
func (term *Term) Announce(ctx context.Context, news presence.Update) error {
	return term.write(ctx, func(t *tx) error {
		set := func(subject presence.Subject, present bool, executors []job.Executor) error {
			t.notify(topic{kind: presenceTopic}, string(subject))
			if !present {
				return t.exec(`DELETE FROM presence WHERE subject = $1 AND term = $2`, subject, term.number)
			}
			return t.exec(`INSERT INTO presence (subject, term, since, executors) VALUES ($1, $2, $3, $4)
				ON CONFLICT (subject, term) DO UPDATE SET since = $3, executors = $4`, subject, term.number, store.Time(&t.now), store.JSON(executors))
		}
		if news.Full {
			earlier, err := column[string](t, `DELETE FROM presence WHERE term = $1 RETURNING subject`, term.number)
			if err != nil {
				return err
			}
			t.notify(topic{kind: presenceTopic}, earlier...)
		}
		for subject, present := range news.Agents {
			if err := set(subject, present, nil); err != nil {
				return err
			}
		}
		if news.Executors == nil {
			return nil
		}
		return set(presence.AllExecutors, len(news.Executors) > 0, news.Executors)
	})
}

// WatchPeerReports watches what the controllers announce.
func (term *Term) WatchPeerReports(ctx context.Context) (watcher.Watcher[presence.Subject], error) {
	return watchKeys[presence.Subject](ctx, term.State, topic{kind: presenceTopic}, `SELECT DISTINCT subject FROM presence`)
}

// PeerReports returns what the other controllers have announced of some subjects.
func (term *Term) PeerReports(ctx context.Context, subjects []presence.Subject) (presence.PeerReports, error) {
	type sighting struct {
		subject   presence.Subject
		term      peer.Term
		executors []job.Executor
	}
	return reads(ctx, term.State, func(t *tx) (heard presence.PeerReports, err error) {
		heard.Agents, heard.Removed = map[presence.Subject][]peer.Term{}, map[presence.Subject]bool{}
		sightings, err := rows(t, func(s *sighting) []any { return []any{&s.subject, &s.term, store.JSON(&s.executors)} },
			`SELECT subject, term, executors FROM presence WHERE term <> $1 AND subject `+t.st.dialect.among+` ORDER BY since`, term.number, store.JSON(subjects))
		for _, s := range sightings {
			heard.Agents[s.subject], heard.Executors = append(heard.Agents[s.subject], s.term), append(heard.Executors, s.executors...)
		}
		for i := 0; i < len(subjects) && err == nil; i++ {
			// Only a model's holder has a keeper, which would forget the machine.
			if uuid, id, isAgent := strings.Cut(string(subjects[i]), "/"); isAgent && heard.Agents[subjects[i]] == nil {
				heard.Removed[subjects[i]], err = one[bool](t, `SELECT NOT EXISTS (SELECT 1 FROM machines WHERE model = $1 AND id = $2 AND life <> 'dead')`, uuid, id)
			}
		}
		if err != nil {
			return heard, err
		}
		heard.Live, err = column[peer.Term](t, `SELECT term FROM peers WHERE term <> 0`)
		return heard, err
	})
}
