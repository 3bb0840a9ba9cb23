package inventory

import (
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// ParseSecrets reads a file of KEY=VALUE lines as people keep them, with comments, "export" and
// quotes. Nothing in a value is expanded. An error gives the file's name and the line, and never
// repeats a value.
func ParseSecrets(fileName string, data []byte) (model.Secrets, error) {
	whole, err := text.Decode(data)
	if err != nil {
		return nil, errors.Annotate(err, fileName)
	}

	secrets := model.Secrets{}
	unread := whole
	for unread != "" {
		rest, err := readSecret(unread, secrets)
		if err != nil {
			read := whole[:len(whole)-len(unread)]
			lineNumber := 1 + strings.Count(read, "\n")
			return nil, errors.Errorf("%s:%d: %v", fileName, lineNumber, err)
		}
		unread = rest
	}
	return secrets, nil
}

// readSecret adds the KEY=VALUE that s begins with to secrets, or skips one blank line or comment.
// It returns the lines that follow.
func readSecret(s string, secrets model.Secrets) (rest string, err error) {
	line, rest, _ := strings.Cut(s, "\n")
	if isBlankOrComment(line) {
		return rest, nil
	}

	beforeEquals, _, hasEquals := strings.Cut(line, "=")
	key := strings.TrimSpace(beforeEquals)
	key = strings.TrimSpace(strings.TrimPrefix(key, "export "))
	if !hasEquals || !isSecretKey(key) {
		return "", errors.New("the line is not KEY=VALUE")
	}
	if _, repeated := secrets[key]; repeated {
		return "", errors.Errorf("key %s is given twice", key)
	}

	// The value is cut from s and not from the line, because it may go on for several lines.
	_, afterEquals, _ := strings.Cut(s, "=")
	value, rest, err := cutValue(afterEquals)
	if err != nil {
		return "", errors.Errorf("the value of %s %v", key, err)
	}
	secrets[key] = value
	return rest, nil
}

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || strings.HasPrefix(line, "#")
}

func isSecretKey(key string) bool {
	return model.Secrets{key: ""}.Validate() == nil
}

// cutValue returns the value that s begins with, and the lines after it.
func cutValue(s string) (value, rest string, err error) {
	trimmed := strings.TrimLeft(s, " \t")
	if strings.HasPrefix(trimmed, `"`) || strings.HasPrefix(trimmed, `'`) {
		return cutQuotedValue(trimmed)
	}

	// As in a shell, a # begins a comment only after a space or a tab.
	value, rest, _ = strings.Cut(s, "\n")
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return strings.TrimSpace(value), rest, nil
}

// escapable has the characters that a backslash escapes between double quotes, as in a shell.
const escapable = "\"\\$`"

// cutQuotedValue is cutValue for text that begins with a quote. The value may have several lines.
func cutQuotedValue(s string) (value, rest string, err error) {
	quote := s[0]
	var unquoted strings.Builder
	for i := 1; i < len(s); i++ {
		if s[i] == quote {
			endOfLine, rest, _ := strings.Cut(s[i+1:], "\n")
			if !isBlankOrComment(endOfLine) {
				return "", "", errors.New("goes on after its closing quote")
			}
			return unquoted.String(), rest, nil
		}

		nextIsEscapable := i+1 < len(s) && strings.IndexByte(escapable, s[i+1]) >= 0
		if quote == '"' && s[i] == '\\' && nextIsEscapable {
			i++ // Drop the backslash.
		}
		unquoted.WriteByte(s[i])
	}
	return "", "", errors.New("has no closing quote")
}
