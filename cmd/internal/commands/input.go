package commands

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/term"

	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/text"
)

func (s *session) canAsk() bool { return term.IsTerminal(int(s.in.Fd())) }

// confirm asks before something is destroyed. What begins with a verb.
func (s *session) confirm(ctx context.Context, what string) error {
	if s.yes {
		return nil
	}
	if !s.canAsk() {
		return errors.Errorf("this would %s; confirm it with --yes", what)
	}
	return s.ask(ctx, what)
}

func (s *session) ask(ctx context.Context, what string) error {
	_, _ = fmt.Fprintf(s.err, "This will %s.\nGo on? [y/N] ", output.Plain(what))
	answer := make(chan string, 1)
	go func() { // it ends with the process if nobody answers
		line, _ := bufio.NewReader(s.in).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		if line == "y" || line == "yes" {
			return nil
		}
	case <-ctx.Done():
		s.notef("")
	}
	return errors.WithType(errors.New("nothing was changed"), errExplained)
}

// readInput reads a file, or standard input for "-", and refuses more than limit bytes.
func (s *session) readInput(path string, limit int64) ([]byte, error) {
	file := s.in
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, errors.Errorf("cannot read %s: %v", path, errors.Unwrap(err))
		}
		defer func() { _ = file.Close() }()
	} else if !s.canAsk() && output.IsTerminal(s.err) {
		// A question that follows cannot be answered through a pipe.
		if terminal, err := os.Open("/dev/tty"); err == nil {
			s.in = terminal
		}
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, errors.Errorf("cannot read %s: %v", path, errors.Unwrap(err))
	}
	if int64(len(data)) > limit {
		return nil, errors.Errorf("%s is larger than %d KiB", inputName(path), limit>>10)
	}
	return data, nil
}

func inputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// readSecret reads standard input. On a terminal it asks for one line, and does not show it.
func (s *session) readSecret(prompt string) (string, error) {
	if !s.canAsk() {
		data, err := s.readInput("-", 64<<10)
		if err != nil {
			return "", err
		}
		return text.Decode(data)
	}
	_, _ = fmt.Fprint(s.err, prompt+": ")
	defer s.notef("")
	line, err := term.ReadPassword(int(s.in.Fd()))
	return string(line), errors.Trace(err)
}
