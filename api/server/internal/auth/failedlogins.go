package auth

import (
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/time/rate"
)

const (
	// maxFailedLogins is how many failed logins in a second are answered with their reason.
	maxFailedLogins = 20

	// failedLoginLogInterval is the least time between two warnings of failed logins.
	failedLoginLogInterval = 10 * time.Minute
)

// A failedLoginLimiter counts the failed logins of all callers together. It never turns a good
// login away, since a stranger could then lock everybody out.
type failedLoginLimiter struct {
	logger   loggo.Logger
	failures *rate.Limiter
	warning  rate.Sometimes
}

func newFailedLoginLimiter(logger loggo.Logger) *failedLoginLimiter {
	return &failedLoginLimiter{
		logger:   logger,
		failures: rate.NewLimiter(maxFailedLogins, maxFailedLogins),
		warning:  rate.Sometimes{Interval: failedLoginLogInterval},
	}
}

// limit returns the error with which to answer a call that ended with err. That is err itself,
// unless err is a failed login and too many are failing.
func (l *failedLoginLimiter) limit(c *call, err error) error {
	if !errors.Is(err, errors.Unauthorized) {
		return err
	}
	l.warning.Do(func() {
		l.logger.Warningf("refused a login from %s, and will not log each: %v", c.remoteAddress, err)
	})
	if withinLimit := l.failures.Allow(); withinLimit {
		return err
	}
	tooMany := errors.Errorf("more than %d logins a second are failing", maxFailedLogins)
	return connect.NewError(connect.CodeResourceExhausted, tooMany)
}
