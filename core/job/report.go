package job

import "github.com/croftworks/croft/core/template"

// MaxReport is the most bytes that a Report may have as it is sent.
const MaxReport = MaxPlanJSON + MaxPlanFiles + 2*MaxState

// Report is what an executor has to tell about a job. Every part may be absent. An executor that
// gets no answer sends the report again, and a repeat changes nothing.
type Report struct {
	// From is how many lines the executor's log has before Lines.
	From  int
	Lines []Line

	Percent int
	Journal []JournalEntry

	// State is a whole state file, newer than any that was sent before.
	State []byte

	// Result is set in the last report.
	Result *Result
}

// Result is how a job ended.
type Result struct {
	// Status is Lost if the executor has a state that it cannot deliver.
	Status Status `json:"status"`
	Error  string `json:"error"`

	// Plan is set if the job made a plan, and Module if it imported a template.
	Plan   *SavedPlan       `json:"plan"`
	Module *template.Module `json:"module"`
}

// Resource names something that an engine made.
type Resource struct {
	Address string
	ID      string
}

// JournalEntry says that an apply has created or destroyed a resource. The journal is how Croft
// knows of a resource if the engine dies before it has saved its state.
type JournalEntry struct {
	Resource

	// Gone is set if the resource was destroyed, and not created.
	Gone bool
}
