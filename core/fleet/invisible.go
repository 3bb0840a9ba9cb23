package fleet

import (
	"bytes"
	"path"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/token"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// This file names the characters that no editor shows, and that come with text from a web page or from Windows.

// blameOddSpace returns the error for a character that only looks like a space, if that is the cause of
// a failure. It is taken to be if the file fails differently, or not at all, with plain spaces.
// Otherwise it returns the failure as it is, since a script or a value may well have such a character.
func blameOddSpace(data []byte, readFiles FileReader, failure error) error {
	source, err := text.Decode(data)
	if err != nil || len(data) > MaxSize || !strings.ContainsFunc(source, isOddSpace) {
		return failure
	}
	if _, err := parse([]byte(strings.Map(plainSpace, source)), readFiles); err != nil && err.Error() == failure.Error() {
		return failure
	}
	near := 1
	if located, ok := errors.AsType[*fault](failure); ok {
		near = located.at.Line
	}
	at, found := nearestOddSpace(source, near)
	name := "a character that looks like a space"
	switch {
	case found == '\u00a0' || found == '\u202f':
		name = "a no-break space"
	case plainSpace(found) < 0:
		name = "an invisible character"
	}
	cause := errors.Errorf("there is %s (%U) here, which YAML takes for text; type this part of the line again", name, found)
	return &fault{at: at, err: cause}
}

func isOddSpace(r rune) bool { return plainSpace(r) != r }

// plainSpace returns a space for any other kind of space, and -1 for a character without width.
func plainSpace(r rune) rune {
	switch {
	case unicode.Is(unicode.Zs, r):
		return ' '
	case r == '\u200b' || r == '\u2060' || r == '\ufeff':
		return -1
	}
	return r
}

// nearestOddSpace returns the first odd space of the line that is nearest to another. Lines of comments do not count,
// unless there is no other.
func nearestOddSpace(source string, near int) (at *token.Position, found rune) {
	lines := strings.Split(source, "\n")
	best := 0
	for i, line := range lines {
		offset := strings.IndexFunc(line, isOddSpace)
		if offset < 0 {
			continue
		}
		distance := max(i+1-near, near-i-1)
		if strings.HasPrefix(strings.TrimLeft(line, " "), "#") {
			distance += len(lines)
		}
		if at == nil || distance < best {
			at = &token.Position{Line: i + 1, Column: len([]rune(line[:offset])) + 1}
			found, best = []rune(line[offset:])[0], distance
		}
	}
	return at, found
}

var shellInterpreter = text.Pattern(`^#!.*[/ ](ba|da|a|k|z)?sh\b`)

// checkScript refuses a script among files that could not run as it was saved. On the machine, the only
// word of that would be "not found". Other files may be as they like, since they arrive byte for byte.
func checkScript(source string, f work.File) error {
	content, hasMark := bytes.CutPrefix(f.Content, []byte("\ufeff"))
	firstLine, _, _ := bytes.Cut(content, []byte("\n"))
	forShell := shellInterpreter().Match(firstLine) || path.Ext(source) == ".sh"
	runsItself := bytes.HasPrefix(firstLine, []byte("#!")) && f.Mode&0o100 != 0
	switch {
	case !forShell && !runsItself:
		return nil
	case bytes.HasSuffix(firstLine, []byte("\r")):
		return errors.Errorf("the script %s has Windows line endings (CRLF), and would not run; save it with LF, as dos2unix does", source)
	case hasMark:
		return errors.Errorf("the script %s begins with a byte-order mark, and would not run; save it as UTF-8 without one", source)
	}
	return nil
}
