package inventory

import (
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// ParseSecrets reads KEY=VALUE lines as people keep them, with comments, "export"
// and quotes. Nothing in a value is expanded, and no error repeats one. Name is
// that of the file, for errors.
func ParseSecrets(name string, data []byte) (model.Secrets, error) {
	rest, err := text.Decode(data)
	if err != nil {
		return nil, errors.Annotate(err, name)
	}
	secrets := model.Secrets{}
	for total := strings.Count(rest, "\n"); rest != ""; {
		number := 1 + total - strings.Count(rest, "\n")
		line, after, _ := strings.Cut(rest, "\n")
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			rest = after
			continue
		}
		key, _, ok := strings.Cut(line, "=")
		valueAt := len(key) + 1
		key = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(key), "export "))
		if !ok || (model.Secrets{key: ""}).Validate() != nil {
			return nil, errors.Errorf("%s:%d: the line is not KEY=VALUE", name, number)
		}
		if _, repeated := secrets[key]; repeated {
			return nil, errors.Errorf("%s:%d: key %s is given twice", name, number, key)
		}
		if secrets[key], rest, err = cutValue(rest[valueAt:]); err != nil {
			return nil, errors.Errorf("%s:%d: the value of %s %v", name, number, key, err)
		}
	}
	return secrets, nil
}

// cutValue returns the value that s begins with, and the lines after it. A value
// in quotes may have several lines.
func cutValue(s string) (value, rest string, err error) {
	quoted := strings.TrimLeft(s, " \t")
	if quoted == "" || (quoted[0] != '"' && quoted[0] != '\'') {
		value, rest, _ = strings.Cut(s, "\n")
		value, _, _ = strings.Cut(strings.ReplaceAll(value, "\t#", " #"), " #")
		return strings.TrimSpace(value), rest, nil
	}
	var b strings.Builder
	for i := 1; i < len(quoted); i++ {
		switch c := quoted[i]; {
		case c == quoted[0]:
			tail, rest, _ := strings.Cut(quoted[i+1:], "\n")
			tail = strings.TrimSpace(tail)
			if tail != "" && tail[0] != '#' {
				return "", "", errors.New("goes on after its closing quote")
			}
			return b.String(), rest, nil
		case c == '\\' && quoted[0] == '"' && i+1 < len(quoted) && strings.IndexByte("\"\\$`", quoted[i+1]) >= 0:
			i++
		}
		b.WriteByte(quoted[i])
	}
	return "", "", errors.New("has no closing quote")
}
