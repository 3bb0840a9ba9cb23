// Package stack describes a template in use: its settings, its state, and the resources that its
// state lacks.
//
// Begin with [Stack]. Its [Settings] are what a user chooses, and change by an [Edit]. Its [State]
// is the file in which the engine, Terraform or OpenTofu, records what it has made. Its [Policy] says
// who may change it, and autoapply.go what Croft applies unasked.
//
// It is not offered to other programs.
package stack

import (
	"time"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/template"
)

// Status sums up what a stack's jobs have done, or are doing. Later releases may add more statuses.
type Status string

// The statuses of a stack.
const (
	New        Status = "new"
	Applying   Status = "applying"
	Applied    Status = "applied"
	Destroying Status = "destroying"
	Destroyed  Status = "destroyed"

	// Failed says that the stack's last apply or destroy did not get to its end.
	Failed Status = "failed"

	// Locked says that a job was lost, and that the stack waits for the state which that job wrote.
	Locked Status = "locked"
)

// Stack is a version of a template, with settings and a state.
type Stack struct {
	Name    string
	Status  Status
	Created time.Time
	Settings

	Policy Policy

	// LastApplied is the job whose definition and inputs the resources are known to follow, or 0.
	LastApplied job.ID

	// Drifted is set if the latest full plan of what that job applied had changes.
	Drifted bool

	// Engine is the engine that wrote the stack's state, or "" if that is not known.
	Engine template.EngineName

	// Sandbox says whether the stack's jobs may run in a sandbox, or need an executor without one.
	Sandbox job.SandboxChoice

	// Job is the apply or the destroy that holds the stack, or 0 if none does.
	Job job.ID

	// Lock is held only while no job holds the stack.
	Lock Lock

	Labels Labels

	// State describes the current version of the state. Its Number is 0 if there is no state yet.
	State Version

	// Unrecorded are the resources that the stack's jobs have created, and that its state lacks.
	Unrecorded []Unrecorded

	// Outdated is set if the stack's definition or its inputs differ from those last applied.
	Outdated bool

	// LacksCode is set for a stack that was made for a plain engine, until a run or a user gives it code.
	LacksCode bool

	// LacksInput is set if an output that the stack takes has no value.
	LacksInput bool

	// Message says what the stack waits for, if anything.
	Message string

	// ReadByPools names the pools that take the stack's outputs.
	ReadByPools []string
}

// Detail is a stack with what its state and its template say about it.
type Detail struct {
	Stack
	// Version is the stack's template. Each variable whose value must be hidden is sensitive in it.
	Version template.Template

	Resources []Resource

	// Missing names the required variables that have no value.
	Missing []string

	// Machines has the id of each declared machine that has a record, by the machine's key.
	Machines map[string]machine.ID
}

// Version describes one version of a stack's state. It is stored as JSON, under these field names.
type Version struct {
	// Number is Croft's count of the stack's versions. Serial is the engine's own count, in the
	// file.
	Number int
	Serial int64

	// Origin is zero for a version that release 0.1.0 wrote.
	Origin Origin

	// Resources counts the resources in the state.
	Resources int

	Created time.Time

	// Job is the job that wrote the state, or 0 if a user pushed it.
	Job job.ID

	// Side is set for a state that a job delivered after it had lost its hold on the stack. Such a
	// state is kept beside the others, and did not become the current one.
	Side bool
}
