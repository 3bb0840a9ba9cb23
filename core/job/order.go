package job

import (
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/template"
)

// A Pass is a credential that lets its holder report on one job, and do nothing else. It is good
// for as long as the controller has the job on record.
type Pass struct {
	Job    ID     `json:"job"`
	Secret string `json:"secret"`
}

// Order is all that an executor needs to run a job. The executor stores the order's JSON, which
// has only what is needed to deliver the job after a restart.
type Order struct {
	Pass
	Kind    Kind            `json:"kind"`
	Stack   string          `json:"stack"`
	Source  template.Source `json:"source"`
	Options Options         `json:"options"`

	// Workspace is empty for the engine's default workspace.
	Workspace string `json:"workspace,omitempty"`

	// Identity is set if the job is to have an identity token.
	Identity bool `json:"identity,omitempty"`

	// CacheScope is set if an operator chose some of the job's code, and so could forge a
	// provider. The job then shares cached providers only with other jobs of the same scope.
	CacheScope string `json:"-"`

	// Secrets are the values that must be masked in all that the job shows.
	Secrets []string `json:"secrets"`

	// Variables and State are the contents of the engine's variables file and state file.
	Variables []byte `json:"-"`
	State     []byte `json:"-"`

	// Env has the engine's environment variables, with those of the stack's credentials.
	Env map[string]string `json:"-"`

	StateAccess StateAccess `json:"-"`

	// Machines are the keys of the machines that the template declares.
	Machines []string `json:"-"`

	// Files and Changes are those of the saved plan, if the job applies one.
	Files   []byte  `json:"-"`
	Changes Changes `json:"-"`
}

// StateAccess is what a job's terraform_remote_state needs to read the outputs of other stacks.
type StateAccess struct {
	// Token can do nothing else, and ends with the job.
	Token string

	// Addresses are the HOST:PORT pairs of the controllers, and CACert is their authority, in PEM.
	Addresses []string
	CACert    string
}

// ApplyIntent is what an executor is about to apply. It asks the controller's permission first.
type ApplyIntent struct {
	Engine  template.Engine
	Changes Changes

	// Machines has the instance id that each declared machine will have, by the machine's key.
	// The id is empty where the plan does not know it yet.
	Machines map[string]instance.ID

	// ReadsWorkspace is set if the job has made its own plan in the default workspace, and a
	// module that init fetched reads terraform.workspace.
	ReadsWorkspace bool
}
