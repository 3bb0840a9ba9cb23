package commands

import (
	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/cmd/internal/output"
)

// askAgainIfChanged runs a step that shows what it would destroy, asks, and then acts. The
// controller refuses the act if it would by then destroy more, and the step is run again.
func (s *session) askAgainIfChanged(step func() error) error {
	for {
		err := step()
		refusal, ok := errors.AsType[*connect.Error](err)
		if !ok || refusal.Code() != connect.CodeAborted {
			return err
		}
		s.notef("%s.", output.Plain(refusal.Message()))
	}
}

// shownCount is what a request says of the count that a user saw. --yes agrees to any count.
func (s *session) shownCount(count int32) *int32 {
	if s.yes {
		return nil
	}
	return &count
}
