// Package work says what runs on a pool's machines: files, scripts, and the terms on
// which those are started and stopped.
//
// It is not offered to other programs.
package work

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// The limits of a recipe.
const (
	MaxFiles     = 1000
	MaxFilesSize = 4 << 20
	maxScript    = 64 << 10
	maxEnv       = 96 << 10
)

// Recipe is the part of a machine's work that is fixed for its life. Its JSON is stored,
// and is part of what tells one kind of machine from another, so what is unset stays out of it.
type Recipe struct {
	// Files are in the order of their paths.
	Files []File `json:"files,omitempty"`

	Setup Script `json:"setup,omitempty"`
	Run   Script `json:"run,omitempty"`

	// User is who runs Run. Root is "".
	User string            `json:"user,omitempty"`
	Env  map[string]string `json:"env,omitempty"`

	// These name the credentials of Run, and of the setup and the teardown.
	Credentials      []string `json:"credentials,omitempty"`
	SetupCredentials []string `json:"setup_credentials,omitempty"`
}

// File is a file that a machine gets. A relative Path is below the directory of its scripts.
type File struct {
	Path    string      `json:"path"`
	Mode    fs.FileMode `json:"mode"`
	Content []byte      `json:"content,omitempty"`
}

// Script is the text of a script.
type Script string

// Set implements option.Value.
func (s *Script) Set(source string) error {
	if len(source) > maxScript || strings.ContainsRune(source, 0) {
		return errors.Errorf("a script is text of at most %d KiB; put a longer one in files", maxScript>>10)
	}
	*s = Script(strings.TrimSpace(strings.ReplaceAll(source, "\r\n", "\n")))
	return nil
}

// String implements option.Value.
func (s Script) String() string { return string(s) }

// IsZero reports whether there is nothing to do.
func (r Recipe) IsZero() bool {
	return r.Setup == "" && r.Run == "" && r.User == "" && len(r.Files)+len(r.Env)+len(r.Credentials)+len(r.SetupCredentials) == 0
}

// Normalize puts a recipe in the one form that it is compared in, and refuses one that no
// machine could follow.
func (r *Recipe) Normalize() error {
	if r.User == "root" || r.User == "0" {
		r.User = ""
	}
	r.Credentials = slices.Compact(slices.Sorted(slices.Values(r.Credentials)))
	r.SetupCredentials = slices.Compact(slices.Sorted(slices.Values(r.SetupCredentials)))
	if err := r.Setup.Set(string(r.Setup)); err != nil {
		return err
	}
	if err := r.Run.Set(string(r.Run)); err != nil {
		return err
	}
	if err := CheckUser(r.User); err != nil {
		return err
	}
	if err := r.checkEnv(); err != nil {
		return err
	}
	return r.normalizeFiles()
}

func (r *Recipe) checkEnv() error {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		if err := CheckVariable(name, r.Env[name]); err != nil {
			return err
		}
		size += len(name) + len(r.Env[name])
	}
	if size > maxEnv {
		return errors.Errorf("env has more than %d KiB", maxEnv>>10)
	}
	return nil
}

func (r *Recipe) normalizeFiles() error {
	size, taken := 0, map[string]bool{}
	for i := range r.Files {
		f := &r.Files[i]
		if err := CheckDestination(f.Path); err != nil {
			return err
		}
		if f.Path, f.Mode = path.Clean(f.Path), f.Mode.Perm(); taken[f.Path] || f.Path == "." || f.Path == "/" {
			return errors.Errorf("files has %q twice, or as the name of no file", f.Path)
		}
		size, taken[f.Path] = size+len(f.Content), true
	}
	if len(r.Files) > MaxFiles || size > MaxFilesSize {
		return errors.Errorf("files has more than %d files or %d MiB; have setup fetch the large ones", MaxFiles, MaxFilesSize>>20)
	}
	slices.SortFunc(r.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	for _, f := range r.Files {
		for dir := path.Dir(f.Path); dir != path.Dir(dir); dir = path.Dir(dir) {
			if taken[dir] {
				return errors.Errorf("files has %q as a file and as a directory", dir)
			}
		}
	}
	return nil
}

// CheckDestination refuses a path that is not for a file or a directory on a machine.
func CheckDestination(destination string) error {
	if destination == "" || destination[0] == '~' || text.Line(destination) != destination || slices.Contains(strings.Split(destination, "/"), "..") {
		return errors.Errorf("%q is no destination; give a path below $%s, or an absolute one, without .. or ~", text.Line(destination), DirVariable)
	}
	return nil
}

var (
	userPattern     = text.Pattern(`^([A-Za-z_][A-Za-z0-9_.-]{0,31}|[0-9]{1,9}(:[0-9]{1,9})?)?$`)
	variablePattern = text.Pattern(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// CheckUser refuses what is neither a user's name, nor UID or UID:GID.
func CheckUser(user string) error {
	if !userPattern().MatchString(user) {
		return errors.Errorf("user %q is neither a name, nor UID or UID:GID", text.Line(user))
	}
	return nil
}

// CheckVariable refuses what cannot be in a script's environment.
func CheckVariable(name, value string) error {
	switch {
	case !variablePattern().MatchString(name):
		return errors.Errorf("%q is not a name for an environment variable", text.Line(name))
	case slices.Contains(ownVariables, name):
		return errors.Errorf("%s is set by Croft", name)
	case strings.ContainsRune(value, 0):
		return errors.Errorf("the value of %s is not text", name)
	}
	return nil
}
