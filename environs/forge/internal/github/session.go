package github

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

const (
	// longPollTimeout is well above the 50 s after which GitHub answers that it has no message.
	longPollTimeout = 2 * time.Minute

	// minIdlePoll keeps a server that has no message, and says so at once, from being asked without a break.
	minIdlePoll = 2 * time.Second

	// maxWaitingJobs bounds what is believed of the statistics.
	maxWaitingJobs = 100_000
)

// errOtherListener is the error for a scale set that has a session already.
const errOtherListener = errors.ConstError("another program listens to the scale set, or did until a moment ago")

// A listener is the state of a scale set's one message session.
type listener struct {
	memo     memo
	saveMemo func(context.Context, string) error

	// session is nil while none is open.
	session *session

	// lastMessageID is that of the latest message that was handled. Unacknowledged is set until GitHub knows that.
	lastMessageID  int64
	unacknowledged bool

	// statistics are the latest, and seen is when they came.
	statistics statistics
	seen       time.Time

	// running has the jobs that have started and not ended. Messages are events, so it may lack some.
	running map[ci.RunnerName]ci.Job
}

type session struct {
	ID         string     `json:"sessionId"`
	QueueURL   string     `json:"messageQueueUrl"`
	QueueToken string     `json:"messageQueueAccessToken"`
	Statistics statistics `json:"statistics"`

	set scaleSet
}

func (s *session) path() string {
	return s.set.path() + "/sessions/" + url.PathEscape(s.ID)
}

type statistics struct {
	// Assigned counts the jobs that wait and those that run.
	Assigned   int `json:"totalAssignedJobs"`
	Running    int `json:"totalRunningJobs"`
	Registered int `json:"totalRegisteredRunners"`
}

// Queue implements forge.Client. The number of jobs that wait comes from the statistics, since a count of
// messages goes wrong whenever GitHub assigns a job again.
func (c *Client) Queue(ctx context.Context) (ci.Queue, error) {
	var finished []ci.Job
	var err error
	if c.listener.session == nil {
		err = c.listen(ctx)
	} else {
		finished, err = c.awaitMessage(ctx)
	}
	if err != nil {
		if !errors.Is(err, rest.ErrAway) {
			// GitHub may no longer know the session, or the scale set. So the next call begins anew.
			c.listener.session = nil
		}
		return ci.Queue{}, err
	}

	l := &c.listener
	waiting := min(max(0, l.statistics.Assigned-l.statistics.Running), maxWaitingJobs)
	return ci.Queue{
		Seen:     l.seen,
		Waiting:  slices.Repeat([]ci.Job{{Labels: c.source.Forge.Labels}}, waiting),
		Running:  slices.Collect(maps.Values(l.running)),
		Finished: finished,
	}, nil
}

func (c *Client) listen(ctx context.Context) error {
	set, err := c.ensureScaleSet(ctx)
	if err != nil {
		return err
	}
	err = c.openSession(ctx, set)
	if err == nil {
		c.listenedTo.Store(&set)
	} else if errors.Is(err, errOtherListener) {
		c.listenedTo.Store(nil)
	}
	return errors.Annotatef(err, "cannot listen to %s", set.Name)
}

// openSession first ends the session of a client that has crashed. GitHub would refuse a new one for minutes.
func (c *Client) openSession(ctx context.Context, set scaleSet) error {
	l := &c.listener
	if err := c.Close(ctx); err != nil {
		return err
	}

	type request struct {
		Owner string `json:"ownerName"`
	}
	opened := &session{set: set}
	asked := time.Now()
	err := c.callService(ctx, http.MethodPost, set.path()+"/sessions", request{Owner: "croft"}, opened)
	if rest.HasStatus(err, http.StatusConflict) {
		return errOtherListener
	}
	if err != nil {
		return err
	}
	if opened.ID == "" || opened.QueueURL == "" {
		return rest.ErrNoForge
	}

	l.session = opened
	l.lastMessageID = 0
	l.unacknowledged = false
	l.statistics = opened.Statistics
	l.seen = asked
	l.memo.Session = opened.path()
	return l.storeMemo(ctx)
}

// Close implements forge.Client.
func (c *Client) Close(ctx context.Context) error {
	l := &c.listener
	l.session = nil
	if l.memo.Session == "" {
		return nil
	}
	err := c.callService(ctx, http.MethodDelete, l.memo.Session, nil, nil)
	hasEndedAlready := rest.HasStatus(err, http.StatusNotFound, http.StatusBadRequest, http.StatusConflict, http.StatusGone)
	if err != nil && !hasEndedAlready {
		return err
	}
	l.memo.Session = ""
	return nil
}

// callQueue makes a call with the session's own token, which it renews once if that has expired.
func (c *Client) callQueue(ctx context.Context, newRequest func(*session) rest.Request) (status int, body []byte, err error) {
	current := c.listener.session
	call := func() (int, []byte, error) {
		request := newRequest(current)
		request.Authorization = "Bearer " + current.QueueToken
		return c.caller.Exchange(ctx, request)
	}
	status, body, err = call()
	if !rest.HasStatus(err, http.StatusUnauthorized) {
		return status, body, err
	}
	if err := c.callService(ctx, http.MethodPatch, current.path(), nil, current); err != nil {
		return 0, nil, errors.Annotate(err, "cannot renew the session")
	}
	return call()
}

// awaitMessage takes in the next message, if one comes soon, and returns the jobs that it says have ended. It
// acknowledges the previous message only now, when the caller has recorded it.
func (c *Client) awaitMessage(ctx context.Context) (finished []ci.Job, _ error) {
	if err := c.acknowledge(ctx); err != nil {
		return nil, err
	}
	l := &c.listener
	mayPollAgain := time.After(minIdlePoll)
	status, body, err := c.callQueue(ctx, func(s *session) rest.Request {
		query := url.Values{}
		if l.lastMessageID > 0 {
			query.Set("lastMessageId", strconv.FormatInt(l.lastMessageID, 10))
		}
		// GitHub may never assign a job that was queued while the capacity was 0.
		header := map[string]string{
			"Accept":                "application/json; api-version=" + apiVersion,
			"X-ScaleSetMaxCapacity": strconv.Itoa(max(1, c.source.Capacity)),
		}
		return rest.Request{Method: http.MethodGet, URL: rest.WithQuery(s.QueueURL, query), Header: header, Timeout: longPollTimeout}
	})
	if err != nil {
		return nil, err
	}
	if status == http.StatusOK {
		return c.handleMessage(ctx, body)
	}

	select {
	case <-mayPollAgain:
		return nil, nil
	case <-ctx.Done():
		return nil, errors.WithType(ctx.Err(), rest.ErrAway)
	}
}

func (c *Client) acknowledge(ctx context.Context) error {
	l := &c.listener
	if !l.unacknowledged {
		return nil
	}
	_, _, err := c.callQueue(ctx, func(s *session) rest.Request {
		// The id goes after the path, and the query stays. A bad URL is left for the call to refuse.
		address, _ := url.JoinPath(s.QueueURL, strconv.FormatInt(l.lastMessageID, 10))
		return rest.Request{Method: http.MethodDelete, URL: cmp.Or(address, s.QueueURL)}
	})
	if err != nil && !rest.HasStatus(err, http.StatusNotFound) {
		return err
	}
	l.unacknowledged = false
	return nil
}
