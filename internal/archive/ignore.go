package archive

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

const ignoreFile = ".terraformignore"

// An ignoreRule is a line of an ignore file. It is read as Terraform's packer, go-slug, reads it,
// which differs from git in two ways. Only a leading slash ties a pattern to the top. And a pattern
// is matched against a whole path, so only with a final slash does it cover what is in a directory.
type ignoreRule struct {
	pattern *regexp.Regexp
	negated bool
}

type ignoreRules []ignoreRule

func readIgnoreFile(file string) (ignoreRules, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Trace(err)
	}
	content, err := text.Decode(data)
	if err != nil {
		return nil, errors.Annotate(err, ignoreFile)
	}
	var rules ignoreRules
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		glob, negated := strings.CutPrefix(line, "!")
		pattern, err := compileGlob(glob)
		if err != nil {
			return nil, errors.Errorf("%s:%d: %q is not a pattern", ignoreFile, i+1, line)
		}
		rules = append(rules, ignoreRule{pattern: pattern, negated: negated})
	}
	return rules, nil
}

// globToken matches the parts of a pattern that mean something else in a regular expression.
// Terraform gives all others, such as [a-z], + and |, their meaning there.
var globToken = text.Pattern(`\*\*/?|\\.|[*?.$]`)

func compileGlob(glob string) (*regexp.Regexp, error) {
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	glob, anchored := strings.CutPrefix(glob, "/")
	if !anchored {
		glob = "**/" + glob
	}
	var expression strings.Builder
	var copied int
	for _, span := range globToken().FindAllStringIndex(glob, -1) {
		expression.WriteString(glob[copied:span[0]])
		expression.WriteString(translateToken(glob[span[0]:span[1]], span[1] == len(glob)))
		copied = span[1]
	}
	return regexp.Compile("^" + expression.String() + glob[copied:] + "$")
}

func translateToken(token string, last bool) string {
	switch {
	case strings.HasPrefix(token, "**") && last:
		return ".*"
	case strings.HasPrefix(token, "**"):
		return "(?:.*/)?"
	case token == "*":
		return "[^/]*"
	case token == "?":
		return "[^/]"
	case token == "." || token == "$":
		return regexp.QuoteMeta(token)
	}
	return token
}

// match lets the last rule decide that matches a path. An exclusion is final if no negation comes after it.
func (rules ignoreRules) match(name string) (excluded, final bool) {
	final = true
	for _, rule := range slices.Backward(rules) {
		if rule.pattern.MatchString(name) {
			return !rule.negated, final
		}
		final = final && !rule.negated
	}
	return false, false
}

func (rules ignoreRules) choose(name string, isDir bool) Choice {
	if excluded, _ := rules.match(name); excluded {
		return Pass
	}
	if !isDir {
		return Take
	}
	switch excluded, final := rules.match(name + "/"); {
	case excluded && final:
		return Prune
	case excluded:
		return Pass
	}
	return Take
}

// namesOnlyEntry reports whether a directory is excluded, and what is in it is not.
func (rules ignoreRules) namesOnlyEntry(dir string) bool {
	entry, _ := rules.match(dir)
	content, _ := rules.match(dir + "/")
	return entry && !content
}
