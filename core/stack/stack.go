package stack

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/template"
)

// Status sums a stack up.
type Status string

// The statuses of a stack. Later releases may add more.
const (
	New        Status = "new"
	Applying   Status = "applying"
	Applied    Status = "applied"
	Destroying Status = "destroying"
	Destroyed  Status = "destroyed"

	// Failed says that its last apply or destroy did not get to the end.
	Failed Status = "failed"

	// Locked waits for the state of a job that is lost.
	Locked Status = "locked"
)

// Stack is a template version with settings and a state.
type Stack struct {
	Name    string
	Status  Status
	Created time.Time
	Settings

	// Engine is the one that wrote its state, which it stays with unless its template names one.
	Engine template.EngineName

	Sandbox job.SandboxChoice

	// Job is the apply or destroy that holds the stack, or 0.
	Job job.ID

	// State is the current version. Its number is 0 if there is none.
	State Version

	Unrecorded []Unrecorded
}

// EngineFor returns the engine that the stack's jobs need with a template. The two engines convert
// each other's states and lock files, so a stack changes its engine only when a user names another.
func (s Stack) EngineFor(t template.Template) template.Engine {
	switch {
	case t.Engine.Name != "":
		return t.Engine
	case s.Engine != "":
		return template.Engine{Name: s.Engine}
	}
	return template.Engine{Name: t.LockEngine}
}

// Detail is a stack with what its state and its template say.
type Detail struct {
	Stack
	Module    template.Module
	Resources []Resource

	// Missing names the required variables that have no value.
	Missing []string

	// Machines has the id of each declared machine that has a record, by its key.
	Machines map[string]machine.ID
}

// Version describes one version of a stack's state.
type Version struct {
	Number    int
	Serial    int64
	Resources int
	Created   time.Time

	// Job wrote it, or is 0 if it was pushed.
	Job job.ID

	// Side marks a state that came too late to become the current one.
	Side bool
}

// Unrecorded is a resource that a job created, and that the state lacks.
type Unrecorded struct {
	job.Resource
	Job job.ID
}

// ImportBlock returns the HCL that would have an apply take the resource over.
func (u Unrecorded) ImportBlock() string {
	return fmt.Sprintf("import {\n  to = %s\n  id = %s\n}\n", u.Address, quote(u.ID))
}

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// quote returns s as an HCL string.
func quote(s string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return templateEscaper.Replace(strings.TrimSpace(b.String()))
}
