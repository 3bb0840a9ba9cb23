package access

import (
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// ParseUserList reads a file with the name of one user on each line. It skips blank lines and comments. An error
// gives the file's name and the line.
func ParseUserList(fileName string, data []byte) ([]string, error) {
	whole, err := text.Decode(data)
	if err != nil {
		return nil, errors.Annotate(err, fileName)
	}

	var users []string
	lineOf := map[string]int{}
	for index, line := range strings.Split(whole, "\n") {
		name, _, _ := strings.Cut(line, "#")
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}

		if err := (Token{Name: name, Role: Member}).Validate(); err != nil {
			return nil, errors.Errorf("%s:%d: %v; put one name on each line", fileName, index+1, err)
		}
		// Two users of one name would share a token, and so a machine. Names that differ only in case are one user's.
		folded := strings.ToLower(name)
		if earlier, isRepeated := lineOf[folded]; isRepeated {
			return nil, errors.Errorf("%s:%d: %s is on line %d too", fileName, index+1, name, earlier)
		}
		lineOf[folded] = index + 1
		users = append(users, name)
	}

	if len(users) == 0 {
		return nil, errors.Errorf("%s names no user", fileName)
	}
	return users, nil
}
