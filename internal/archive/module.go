package archive

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// stateName matches the name of an engine's state file, of its backups and its lock, and of the
// directory with the states of workspaces.
var stateName = text.Pattern(`\.tfstate((\.\d+)?\.backup|\.d|\.lock\.info)?$`)

// tokenText matches a file to which the output of "croft token create" was sent.
var tokenText = text.Pattern(`^\W*croft1_[A-Za-z0-9_-]+\s*$`)

// tokenExtension is how the manual names a token's file.
const tokenExtension = ".token"

// isNeverPacked reports whether a file or a directory of some name is left out at any depth.
func isNeverPacked(base string) bool {
	return base == ".git" || base == ".terraform" || stateName().MatchString(base)
}

// Module is a directory that was packed as a template.
type Module struct {
	Archive []byte

	// States are the paths of the state files that were left out. Their owner may want to push
	// them.
	States []string

	// Warnings tell of what was packed, or left out, against what its owner may expect.
	Warnings []string
}

// PackModule packs a directory as a template. It leaves out what .terraformignore names. Whatever
// that file says, it also leaves out .git, .terraform, state files, Croft's tokens, special files
// such as sockets, and the files in leftOut.
func PackModule(dir string, leftOut ...fs.FileInfo) (Module, error) {
	rules, err := readIgnoreFile(filepath.Join(dir, ignoreFile))
	if err != nil {
		return Module{}, err
	}
	chooser := moduleChooser{dir: dir, rules: rules, leftOut: leftOut}
	archive, err := Pack(dir, template.MaxArchive, chooser.choose)
	if err != nil {
		return Module{}, err
	}
	return Module{Archive: archive, States: chooser.states, Warnings: chooser.warnings}, nil
}

// A moduleChooser decides which entries of a module's directory are packed, and notes what the user
// should hear about.
type moduleChooser struct {
	dir     string
	rules   ignoreRules
	leftOut []fs.FileInfo

	states   []string
	warnings []string
}

// choose is a Chooser.
func (c *moduleChooser) choose(name string, info fs.FileInfo) Choice {
	base := path.Base(name)
	if path.Ext(base) == ".tfstate" {
		c.states = append(c.states, name)
	}
	isSpecialFile := info.Mode()&(fs.ModeSocket|fs.ModeNamedPipe|fs.ModeDevice) != 0
	if isNeverPacked(base) || isSpecialFile {
		return Prune
	}

	if slices.ContainsFunc(c.leftOut, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return Prune
	}

	choice := c.rules.choose(name, info.IsDir())
	if choice == Take && isDanglingTfvars(filepath.Join(c.dir, name)) {
		c.warnf("%s is a link to a file that does not exist, so it sets no variable", name)
		return Prune
	}
	if choice == Take && isTokenFile(filepath.Join(c.dir, name)) {
		c.warnf("%s holds a token, so it is left out", name)
		return Prune
	}
	if info.IsDir() && c.rules.excludesDirButNotContent(name) {
		c.warnf("%s names the directory %s without a final slash, so the files in it are packed, "+
			"as Terraform packs them; add the slash to leave them out", ignoreFile, name)
	}
	return choice
}

func (c *moduleChooser) warnf(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// isTokenFile reports whether a file is named as the manual names a token's, and holds just a token.
func isTokenFile(file string) bool {
	if filepath.Ext(file) != tokenExtension {
		return false
	}
	content, err := os.ReadFile(file)
	return err == nil && tokenText().Match(content)
}

// isDanglingTfvars reports whether a path is a terraform.tfvars that links to nothing. The engines
// pass over such a link. So it is left out, and not refused, even if it leads out of the directory.
func isDanglingTfvars(file string) bool {
	if strings.TrimSuffix(filepath.Base(file), ".json") != "terraform.tfvars" {
		return false
	}
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}
