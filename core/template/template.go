// Package template describes the Terraform and OpenTofu modules that a controller keeps, and reads
// their variables. Terraform and OpenTofu are the two engines.
//
// A user pushes a [Source]. [Inspect] reads its files into a [Module], and the controller stores
// the result as a new version of a [Template]. Begin with those four. A module's variables are its
// [Parameter] values, which check what a user gives for them.
//
// It is not offered to other programs.
package template

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
)

// MaxArchive is the most bytes that a template may have once it is packed.
const MaxArchive = 64 << 20

// Ref names a version of a template.
type Ref struct {
	Name string `json:"name"`

	// Version counts from 1. Version 0 stands for the newest.
	Version int `json:"version"`
}

// ParseRef reads NAME or NAME@VERSION.
func ParseRef(s string) (Ref, error) {
	name, typedVersion, hasVersion := strings.Cut(s, "@")
	ref := Ref{Name: name}
	if hasVersion {
		// A number of 31 bits fits an int on every platform.
		version, err := strconv.ParseUint(typedVersion, 10, 31)
		if err != nil || version == 0 {
			return Ref{}, errors.Errorf("%q is not NAME or NAME@VERSION; versions are 1, 2, and so on", s)
		}
		ref.Version = int(version)
	}
	if err := inventory.ValidateName("template", name); err != nil {
		return Ref{}, err
	}
	return ref, nil
}

// String returns the reference as ParseRef reads it.
func (r Ref) String() string {
	if r.Version == 0 {
		return r.Name
	}
	return fmt.Sprintf("%s@%d", r.Name, r.Version)
}

// Source is what a user pushes.
type Source struct {
	// Archive is a tar file, compressed with gzip.
	Archive []byte `json:"-"`

	// Workdir is where the root module is in the archive: "." or a path with slashes.
	Workdir string `json:"workdir"`

	// Engine is the engine that the user asks for. It may leave the choice open.
	Engine Engine `json:"engine"`
}

// Validate refuses a source that no executor could use.
func (s Source) Validate() error {
	if len(s.Archive) == 0 || len(s.Archive) > MaxArchive {
		return errors.Errorf("a template's archive has from 1 byte to %d MiB", MaxArchive>>20)
	}
	if !fs.ValidPath(s.Workdir) {
		return errors.Errorf("the working directory %q is not a path inside the template", s.Workdir)
	}
	return s.Engine.Validate()
}

// An Upload is a directory that belongs to one stack, or to one plan, and is no shared template.
type Upload struct {
	// Source has no Archive if the sender hopes that the stack has this content already.
	Source

	// Digest stands for the content of the archive, whatever the times of its files.
	Digest string

	// Commit is the commit that the directory was at, if it is in a git repository.
	Commit string

	// Module is what Inspect has found in the archive, if there is one.
	Module Module
}

// OfStack returns the name under which a stack's own versions are kept. No user can push a template of such a name.
func OfStack(model, stack string) string {
	return model + "/" + stack
}

// Template is one version of a template. It never changes.
type Template struct {
	Ref

	// Workdir and Engine are as in the Source that was pushed.
	Workdir string
	Engine  Engine

	Created time.Time

	// CreatedBy names the token that pushed this version.
	CreatedBy string

	// Commit is as in the Upload, for a version of a stack's own.
	Commit string

	Module
}
