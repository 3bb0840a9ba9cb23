package fleet

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// An odd space is a character that looks like a space, or like nothing, and that YAML takes for
// text. Such characters come with text that is copied from a web page. No editor shows them, so the
// errors that they cause make no sense until the character is named.

// blameOddSpace returns an error that names an odd space, if one is the cause of a file's failure.
// Otherwise it returns nil, since a script or a value may well have such a character.
//
// An odd space is taken to be the cause if, with plain spaces, the file fails differently or not at
// all.
func blameOddSpace(data []byte, readFiles FileReader, failure error) error {
	source, err := text.Decode(data)
	canBeParsed := err == nil && len(data) <= MaxSize
	if !canBeParsed || !strings.ContainsFunc(source, isOddSpace) {
		return nil
	}

	_, plainFailure := parse([]byte(strings.Map(toPlainSpace, source)), readFiles)
	if plainFailure != nil && plainFailure.Error() == failure.Error() {
		return nil
	}

	failedLine := 1
	if located, ok := errors.AsType[*locatedError](failure); ok {
		failedLine = located.at.line
	}
	culprit := nearestOddSpace(findOddSpaces(source), failedLine)
	return &locatedError{
		at: culprit.at,
		err: errors.Errorf("there is %s (%U) here, which YAML takes for text; type this part of the line again",
			describeOddSpace(culprit.character), culprit.character),
	}
}

// An oddSpace is one such character in the file.
type oddSpace struct {
	character rune
	at        position

	// inComment is set if the character's whole line is a comment.
	inComment bool
}

// findOddSpaces returns the first odd space of each line that has one.
func findOddSpaces(source string) []oddSpace {
	var found []oddSpace
	for lineIndex, line := range strings.Split(source, "\n") {
		characters := []rune(line)
		index := slices.IndexFunc(characters, isOddSpace)
		if index < 0 {
			continue
		}
		found = append(found, oddSpace{
			character: characters[index],
			at:        position{line: lineIndex + 1, column: index + 1},
			inComment: strings.HasPrefix(strings.TrimLeft(line, " "), "#"),
		})
	}
	return found
}

// nearestOddSpace returns the candidate that is nearest to a line, and the earlier of two that are
// as near. It chooses one in a comment only if there is no other. There must be a candidate.
func nearestOddSpace(candidates []oddSpace, line int) oddSpace {
	outsideComments := slices.DeleteFunc(slices.Clone(candidates), func(s oddSpace) bool { return s.inComment })
	if len(outsideComments) > 0 {
		candidates = outsideComments
	}

	distance := func(s oddSpace) int { return max(s.at.line-line, line-s.at.line) }
	return slices.MinFunc(candidates, func(a, b oddSpace) int {
		return cmp.Compare(distance(a), distance(b))
	})
}

func describeOddSpace(r rune) string {
	const noBreakSpace, narrowNoBreakSpace = '\u00a0', '\u202f'
	switch {
	case r == noBreakSpace || r == narrowNoBreakSpace:
		return "a no-break space"
	case isInvisible(r):
		return "an invisible character"
	default:
		return "a character that looks like a space"
	}
}

func isOddSpace(r rune) bool {
	return toPlainSpace(r) != r
}

// toPlainSpace is the function for strings.Map that mends odd spaces. It turns any kind of space
// into a plain one, and drops an invisible character.
func toPlainSpace(r rune) rune {
	const drop = -1
	switch {
	case unicode.Is(unicode.Zs, r):
		return ' '
	case isInvisible(r):
		return drop
	default:
		return r
	}
}

func isInvisible(r rune) bool {
	const zeroWidthSpace, wordJoiner, byteOrderMark = '\u200b', '\u2060', '\ufeff'
	return r == zeroWidthSpace || r == wordJoiner || r == byteOrderMark
}
