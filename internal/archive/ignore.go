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

// An ignoreRule is one line of an ignore file. It is read as Terraform's own packer, go-slug, reads
// it, which differs from git in two ways:
//
//   - Only a leading slash ties a pattern to the top directory.
//   - A pattern must match a whole path. So it covers what is in a directory only if it ends in a
//     slash.
type ignoreRule struct {
	pattern *regexp.Regexp

	// negated is set for a line that begins with "!", which takes back what earlier lines exclude.
	negated bool
}

// ignoreRules are the rules of an ignore file, in its order. The last rule that matches a path
// decides.
type ignoreRules []ignoreRule

// readIgnoreFile returns no rules if the file does not exist.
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
	for i, rawLine := range strings.Split(content, "\n") {
		line := strings.TrimSpace(rawLine)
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

// choose says what the rules do with an entry. An excluded directory is still entered unless it is
// certain that all of its content is excluded too.
func (rules ignoreRules) choose(name string, isDir bool) Choice {
	if rules.excludes(name) {
		return Pass
	}
	if !isDir {
		return Take
	}

	// With a final slash, the name stands for the directory's content.
	content := name + "/"
	switch {
	case !rules.excludes(content):
		return Take
	case rules.hasNegationAfterMatch(content):
		return Pass // That negation may take back something in the directory.
	default:
		return Prune
	}
}

// excludesDirButNotContent detects the mistake of writing "keys" for "keys/".
func (rules ignoreRules) excludesDirButNotContent(dir string) bool {
	return rules.excludes(dir) && !rules.excludes(dir+"/")
}

func (rules ignoreRules) excludes(name string) bool {
	for _, rule := range slices.Backward(rules) {
		if rule.pattern.MatchString(name) {
			return !rule.negated
		}
	}
	return false
}

// hasNegationAfterMatch reports whether a negated rule comes after the last rule that matches a
// name.
func (rules ignoreRules) hasNegationAfterMatch(name string) bool {
	for _, rule := range slices.Backward(rules) {
		if rule.pattern.MatchString(name) {
			return false
		}
		if rule.negated {
			return true
		}
	}
	return false
}
