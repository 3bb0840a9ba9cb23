package output

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croftworks/croft/core/text"
)

var (
	// plainText matches text that may go without double quotes: printable ASCII that begins with a
	// letter or a slash. Text that begins otherwise may be taken for a number or a date by some readers.
	plainText = text.Pattern(`^[A-Za-z/][ -~]*$`)

	// keyword matches the words that a reader of YAML 1.1 takes for a boolean or for null.
	keyword = text.Pattern(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// yamlString returns a string as a YAML scalar on one line. All but the plainest text gets double
// quotes, the only style that can escape control characters.
func yamlString(s string) string {
	switch {
	case !plainText().MatchString(s) || keyword().MatchString(s):
		return doubleQuoted(s)
	case looksLikeSyntax(s):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	default:
		return s
	}
}

// looksLikeSyntax reports whether a reader would take a part of plain text for a key, a comment or padding.
func looksLikeSyntax(s string) bool {
	hasKey := strings.Contains(s, ": ") || strings.HasSuffix(s, ":")
	return hasKey || strings.Contains(s, " #") || strings.HasSuffix(s, " ")
}

func doubleQuoted(s string) string {
	mayNeedEscape := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
	if !strings.ContainsFunc(s, mayNeedEscape) {
		return `"` + s + `"`
	}

	// The library fails only on text that is not UTF-8, and the JSON decoder has replaced any such bytes.
	quoted, _ := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s, Style: yaml.DoubleQuotedStyle})
	return strings.TrimSuffix(string(quoted), "\n")
}
