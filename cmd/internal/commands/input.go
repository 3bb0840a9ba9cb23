package commands

import (
	"fmt"
	"io"
	"os"

	"github.com/juju/errors"
	"golang.org/x/term"

	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/text"
)

// stdioPath is the name of a file that stands for standard input or for standard output.
const stdioPath = "-"

// maxSecretSize is the most that is read from a pipe as a token or as exported encryption keys.
const maxSecretSize = 64 << 10

// stdinIsTerminal reports whether a person can be asked something.
func (s *session) stdinIsTerminal() bool {
	return term.IsTerminal(int(s.stdin.Fd()))
}

// readInput reads a file, or standard input for "-". It refuses more than limit bytes.
func (s *session) readInput(path string, limit int64) ([]byte, error) {
	if path == stdioPath {
		input := s.stdin // The next call may replace s.stdin.
		s.switchInputToTerminal()
		return readAtMost(input, path, limit)
	}

	file, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer func() { _ = file.Close() }()
	return readAtMost(file, path, limit)
}

// switchInputToTerminal is called when data is read from standard input. If that is a pipe or a
// file, a later question cannot be answered through it. So, if a person is watching, the
// process's terminal becomes the session's input.
func (s *session) switchInputToTerminal() {
	if s.stdinIsTerminal() || !output.IsTerminal(s.stderr) {
		return
	}
	if terminal, err := os.Open("/dev/tty"); err == nil {
		s.stdin = terminal
	}
}

func readAtMost(file *os.File, path string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, cannotRead(inputName(path), err)
	}
	if int64(len(data)) > limit {
		return nil, errors.Errorf("%s is larger than %d KiB", inputName(path), limit>>10)
	}
	return data, nil
}

// inputName returns what messages call the input that readInput reads for a path.
func inputName(path string) string {
	if path == stdioPath {
		return "stdin"
	}
	return path
}

// cannotRead words an error of package os. Only its cause is kept, or the path would be repeated.
func cannotRead(path string, pathErr error) error {
	return errors.Errorf("cannot read %s: %v", path, errors.Unwrap(pathErr))
}

// cannotWrite is like cannotRead, for a file that is written.
func cannotWrite(path string, pathErr error) error {
	return errors.Errorf("cannot write %s: %v", path, errors.Unwrap(pathErr))
}

// readSecret asks for a secret on a terminal. Otherwise it reads all of standard input.
func (s *session) readSecret(prompt string) (string, error) {
	if s.stdinIsTerminal() {
		return s.readHiddenLine(prompt)
	}
	data, err := s.readInput(stdioPath, maxSecretSize)
	if err != nil {
		return "", err
	}
	return text.Decode(data)
}

// readHiddenLine shows a prompt, and reads a line from the terminal without showing what is typed.
func (s *session) readHiddenLine(prompt string) (string, error) {
	_, _ = fmt.Fprint(s.stderr, prompt+": ")
	line, err := term.ReadPassword(int(s.stdin.Fd()))
	s.notef("") // The user's own newline was hidden too.
	if err != nil {
		return "", errors.Trace(err)
	}
	return string(line), nil
}
