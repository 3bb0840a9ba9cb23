package archive

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

const ignoreFile = ".terraformignore"

var stateName = text.Pattern(`\.tfstate((\.\d+)?\.backup|\.d|\.lock\.info)?$`)

// PackModule packs a directory as a template. It leaves out what .terraformignore
// names and, at any depth, .git, .terraform and state files. Of those it returns
// the states, which their owner may want to push.
func PackModule(dir string) (archive []byte, states []string, err error) {
	rules, err := readRules(filepath.Join(dir, ignoreFile))
	if err != nil {
		return nil, nil, err
	}
	archive, err = Pack(dir, template.MaxArchive, func(name string, info fs.FileInfo) Choice {
		switch base := path.Base(name); {
		case base == ".git" || base == ".terraform":
			return Prune
		case stateName().MatchString(base):
			if path.Ext(base) == ".tfstate" {
				states = append(states, name)
			}
			return Prune
		}
		return rules.choose(name, info.IsDir())
	})
	return archive, states, err
}

// A rule is a line of an ignore file, whose syntax is that of .gitignore.
type rule struct {
	glob          string
	keep, dirOnly bool
}

type rules []rule

func readRules(file string) (all rules, err error) {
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
	for i, line := range strings.Split(content, "\n") {
		r := rule{glob: strings.TrimSpace(line)}
		if r.glob == "" || r.glob[0] == '#' {
			continue
		}
		r.glob, r.keep = strings.CutPrefix(r.glob, "!")
		r.glob, r.dirOnly = strings.CutSuffix(r.glob, "/")
		// Terraform, unlike git, ties a pattern to the top only if it begins with a slash.
		glob, anchored := strings.CutPrefix(r.glob, "/")
		if !anchored {
			glob = "**/" + glob
		}
		r.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(glob)
		if !doublestar.ValidatePattern(r.glob) {
			return nil, errors.Errorf("%s:%d: %q is not a pattern", ignoreFile, i+1, strings.TrimSpace(line))
		}
		all = append(all, r)
	}
	return all, nil
}

// choose lets the last rule decide that matches the path, or a directory above it.
func (all rules) choose(name string, isDir bool) Choice {
	choice := Prune
	for _, r := range slices.Backward(all) {
		for p, dir := name, isDir; p != "."; p, dir = path.Dir(p), true {
			if (dir || !r.dirOnly) && doublestar.MatchUnvalidated(r.glob, p) {
				if r.keep {
					return Take
				}
				return choice
			}
		}
		if r.keep {
			choice = Pass // it may bring back something further down
		}
	}
	return Take
}
