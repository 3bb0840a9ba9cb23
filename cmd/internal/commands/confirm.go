package commands

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/cmd/internal/output"
)

// confirm returns nil if the user agrees to something destructive, with --yes or by answering a
// question. The phrase says what would be done, and begins with a verb.
func (s *session) confirm(ctx context.Context, phrase string) error {
	if s.assumeYes {
		return nil
	}
	if !s.stdinIsTerminal() {
		return errors.Errorf("this would %s; confirm it with --yes", phrase)
	}
	return s.ask(ctx, phrase)
}

// ask asks whether to go on, whatever --yes says, and returns an error unless the answer is yes.
func (s *session) ask(ctx context.Context, phrase string) error {
	_, _ = fmt.Fprintf(s.stderr, "This will %s.\nGo on? [y/N] ", output.Plain(phrase))

	// A read cannot be interrupted, so it has a goroutine. That ends with the process, if need be.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.stdin).ReadString('\n') // Without a line, the answer is no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()

	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		s.notef("") // This ends the line of the question.
	}
	return errors.WithType(errors.New("nothing was changed"), errShowAfterInterrupt)
}

// askAgainIfChanged runs a function that shows what it would destroy, asks, and then acts. If by
// then the act would destroy more than was shown, the controller aborts it. The user is told so,
// and the function is run again.
func (s *session) askAgainIfChanged(askAndAct func() error) error {
	for {
		err := askAndAct()
		apiErr, isAPIError := errors.AsType[*connect.Error](err)
		if !isAPIError || apiErr.Code() != connect.CodeAborted {
			return err
		}
		s.notef("%s.", output.Plain(apiErr.Message()))
	}
}
