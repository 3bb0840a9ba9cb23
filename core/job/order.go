package job

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/template"
)

// A Pass lets its holder report on one job, and do nothing else. It is good for
// as long as the controller has the job.
type Pass struct {
	Job    ID     `json:"job"`
	Secret string `json:"secret"`
}

// Order is all that an executor needs for a job. Its JSON has what is needed
// to deliver the job after a restart.
type Order struct {
	Pass
	Kind    Kind            `json:"kind"`
	Stack   string          `json:"stack"`
	Source  template.Source `json:"source"`
	Options Options         `json:"options"`

	// Workspace is empty for the engine's default one.
	Workspace string `json:"workspace,omitempty"`

	// CacheScope is set if an operator chose some of the job's code, and so could forge a provider.
	// The job then shares cached providers only with others of that scope.
	CacheScope string `json:"-"`

	// Secrets must not be shown.
	Secrets []string `json:"secrets"`

	// Variables and State are the engine's files.
	Variables []byte            `json:"-"`
	State     []byte            `json:"-"`
	Env       map[string]string `json:"-"`

	// Machines are the keys of those that the template declares.
	Machines []string `json:"-"`

	// Files and Changes are those of the saved plan, if one is to be applied.
	Files   []byte  `json:"-"`
	Changes Changes `json:"-"`
}

// ApplyIntent is what an executor is about to apply.
type ApplyIntent struct {
	Engine  template.Engine
	Changes Changes

	// Machines has the id that each declared machine will have, or "" where the
	// plan does not know it.
	Machines map[string]instance.ID

	// ReadsWorkspace is set if the job has made its own plan in the default workspace, and
	// a module that init fetched reads terraform.workspace.
	ReadsWorkspace bool
}

// The limits of a plan follow from that of a state, so that any state can be planned.
const (
	// MaxState is the most bytes that a state file may have.
	MaxState = 64 << 20

	// MaxPlanJSON has room for the configuration, and for six copies of each resource: in the prior
	// state, in the planned values, and before and after both its drift and its change.
	MaxPlanJSON = 7 * MaxState

	// MaxPlanFiles has room for the same in the binary plan, which is compressed.
	MaxPlanFiles = 5 * MaxState

	// MaxReport is the most bytes that a Report may have as it is sent.
	MaxReport = MaxPlanJSON + MaxPlanFiles + 2*MaxState
)

// SavedPlan is what planning leaves.
type SavedPlan struct {
	Engine  template.Engine `json:"engine"`
	Changes Changes         `json:"changes"`

	// Diff is for people, and has no secrets. JSON is the engine's own, and has.
	Diff string `json:"diff"`
	JSON []byte `json:"json"`

	// Files is an archive of the binary plan, the lock file, and whatever else
	// planning wrote. It is nil for a plan that its own job applies.
	Files []byte `json:"files"`
}

// Resource names something that an engine made.
type Resource struct {
	Address string
	ID      string
}

// JournalEntry is a line in the journal of an apply.
type JournalEntry struct {
	Resource

	// Gone is set if the resource was destroyed, and not created.
	Gone bool
}

// Level is how much a line of a log matters.
type Level string

// The levels.
const (
	Debug   Level = "debug"
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)

// Source is who wrote a line of a log.
type Source string

// The sources.
const (
	FromController Source = "controller"
	FromExecutor   Source = "executor"
	FromEngine     Source = "engine"

	// FromProvisioner is a command that the module runs, as with local-exec.
	FromProvisioner Source = "provisioner"
)

// Line is a line of a job's log.
type Line struct {
	Time   time.Time `json:"time"`
	Level  Level     `json:"level"`
	Source Source    `json:"source"`
	Text   string    `json:"text"`
}

// A log that is too long keeps this many bytes of its start and of its end.
const (
	LogHead = 4 << 20
	LogTail = 1 << 20
)

// Size is what the line counts for in the limits of a log.
func (l Line) Size() int {
	const overhead = 64
	return len(l.Text) + overhead
}

// Report is what an executor has to tell about a job. Every part may be absent,
// and the whole may be repeated.
type Report struct {
	// From is how many lines the executor's log has before Lines.
	From  int
	Lines []Line

	Percent int
	Journal []JournalEntry

	// State is a whole state file, newer than any sent before.
	State []byte

	// Result makes the report the last.
	Result *Result
}

// Result is how a job ended.
type Result struct {
	// Status is Lost if the executor has a state that it cannot deliver.
	Status Status `json:"status"`
	Error  string `json:"error"`

	Plan   *SavedPlan       `json:"plan"`
	Module *template.Module `json:"module"`
}
