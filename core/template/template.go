// Package template describes the Terraform and OpenTofu modules that a controller
// keeps, and reads their variables. It is not offered to other programs.
package template

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
)

// MaxArchive is the most bytes that a template may have once it is packed.
const MaxArchive = 64 << 20

// Ref names a version of a template. Version 0 is the newest.
type Ref struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

// ParseRef reads NAME or NAME@VERSION.
func ParseRef(s string) (Ref, error) {
	name, number, pinned := strings.Cut(s, "@")
	n, err := strconv.ParseUint(number, 10, 31)
	if pinned && (err != nil || n == 0) {
		return Ref{}, errors.Errorf("%q is not NAME or NAME@VERSION; versions are 1, 2, and so on", s)
	}
	return Ref{Name: name, Version: int(n)}, inventory.ValidateName("template", name)
}

func (r Ref) String() string {
	if r.Version == 0 {
		return r.Name
	}
	return fmt.Sprintf("%s@%d", r.Name, r.Version)
}

// EngineName is the name of an engine's program.
type EngineName string

// The engines.
const (
	Tofu      EngineName = "tofu"
	Terraform EngineName = "terraform"
)

// AnyEngine is not an engine. A push that names it drops the engine of the version before.
const AnyEngine EngineName = "any"

// EngineNames lists the engines, the preferred one first.
func EngineNames() []EngineName { return []EngineName{Tofu, Terraform} }

// Engine is an engine at a version. What is left empty may be any.
type Engine struct {
	Name    EngineName `json:"name"`
	Version string     `json:"version"`
}

// oldest returns the oldest version of the engine that Croft runs.
func (n EngineName) oldest() string {
	return map[EngineName]string{Tofu: "1.6.0", Terraform: "1.5.0"}[n]
}

// Tested returns the newest version of the engine that Croft is tested with.
func (n EngineName) Tested() string {
	return map[EngineName]string{Tofu: "1.11.5", Terraform: "1.15.5"}[n]
}

// Validate refuses an engine that Croft cannot run.
func (e Engine) Validate() error {
	v, err := version.NewSemver(e.Version)
	switch {
	case e.Name != "" && e.Name != Tofu && e.Name != Terraform:
		return errors.Errorf("%q is not an engine; choose from tofu, terraform", e.Name)
	case e.Version == "":
		return nil
	case e.Name == "":
		return errors.New("--engine-version needs --engine, tofu or terraform")
	case err != nil || v.String() != e.Version:
		return errors.Errorf("%q is not an exact version, such as %s", e.Version, e.Name.Tested())
	case !e.AtLeast(e.Name.oldest()):
		return errors.Errorf("%s is too old; the oldest that Croft runs is %s", e, e.Name.oldest())
	}
	return nil
}

// Untested reports whether the engine is newer than any that Croft is tested with.
func (e Engine) Untested() bool {
	return e.AtLeast(e.Name.Tested()) && e.Version != e.Name.Tested()
}

// AtLeast reports whether the engine has that version, or a later one.
func (e Engine) AtLeast(oldest string) bool {
	v, err := version.NewSemver(e.Version)
	return err == nil && !v.LessThan(version.Must(version.NewSemver(oldest)))
}

// Meets reports whether this engine is one that wanted allows.
func (e Engine) Meets(wanted Engine) bool {
	return (wanted.Name == "" || wanted.Name == e.Name) && (wanted.Version == "" || wanted.Version == e.Version)
}

func (e Engine) String() string {
	if e.Name == "" {
		return "tofu or terraform"
	}
	return strings.TrimSpace(string(e.Name) + " " + e.Version)
}

// Source is what a user pushes.
type Source struct {
	// Archive is a tar file, compressed with gzip.
	Archive []byte `json:"-"`

	// Workdir is where the root module is in the archive: "." or a path with slashes.
	Workdir string `json:"workdir"`

	Engine Engine `json:"engine"`
}

// Validate refuses a source that no executor could use.
func (s Source) Validate() error {
	switch {
	case len(s.Archive) == 0 || len(s.Archive) > MaxArchive:
		return errors.Errorf("a template's archive has from 1 byte to %d MiB", MaxArchive>>20)
	case !fs.ValidPath(s.Workdir):
		return errors.Errorf("the working directory %q is not a path inside the template", s.Workdir)
	}
	return s.Engine.Validate()
}

// Template is one version of a template. It never changes.
type Template struct {
	Ref
	Workdir   string
	Engine    Engine
	Created   time.Time
	CreatedBy string
	Module
}

// Module is what an import found in a template's root module.
type Module struct {
	// Parameters are in the order of their names.
	Parameters []Parameter `json:"parameters"`

	// Preset names the variables that its own files give values, as *.auto.tfvars does.
	Preset []string `json:"preset"`

	// SecretPresets has the values that those files give its sensitive variables.
	SecretPresets Values `json:"secret_presets,omitempty"`

	// SecretsKnown is unset in what release 0.1.0 has found, which has no SecretPresets,
	// and does not call an ephemeral variable sensitive.
	SecretsKnown bool `json:"secrets_known,omitempty"`

	// Machines are the keys of the machines that it declares.
	Machines []string `json:"machines"`

	// Backend is the type of its own backend, "cloud" for a cloud block, or "".
	Backend string `json:"backend"`

	// TofuOnly is set if it has files that Terraform would not read.
	TofuOnly bool `json:"tofu_only"`

	// RequiredVersion is what it, and the local modules that it calls, ask of the engine's version.
	RequiredVersion Constraint `json:"required_version,omitempty"`

	// UsesWorkspace is set if it, or a local module that it calls, reads terraform.workspace.
	UsesWorkspace bool `json:"uses_workspace,omitempty"`

	// LockEngine is the engine that wrote its lock file, if it has one that tells.
	LockEngine EngineName `json:"lock_engine,omitempty"`
}

// The variable and the output by which a template declares machines.
const (
	UserDataVariable = "croft_user_data"
	MachinesOutput   = "croft_machines"
)
