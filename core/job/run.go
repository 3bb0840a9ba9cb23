package job

// RunMode says what a plain engine, such as tofu with a cloud block, wants of the plan that it has asked
// for. It is empty for a job that no such engine has asked for.
type RunMode string

const (
	// Speculative is a plan that is only shown.
	Speculative RunMode = "speculative"
	// Saved is a plan that a later command may apply.
	Saved RunMode = "saved"
	// Interactive is a plan that is applied if its author says yes.
	Interactive RunMode = "interactive"
	// AutoApproved is a plan that is applied as soon as it is made.
	AutoApproved RunMode = "auto-approved"
)

// Applies reports whether the command that has asked for the plan means to apply it too.
func (m RunMode) Applies() bool {
	return m == Interactive || m == AutoApproved
}

// A Run is what a plain engine follows: a plan, and the job that applies it.
type Run struct {
	Plan Job

	// Apply is the latest job that was to apply the plan. It is nil if there has been none.
	Apply *Job

	// ApplyFollowed is set once the engine of an AutoApproved run has asked for the apply's log.
	ApplyFollowed bool
}

// Active returns the job of the run that has not ended, or nil.
func (r Run) Active() *Job {
	switch {
	case !r.Plan.Status.Final():
		return &r.Plan
	case r.Apply != nil && !r.Apply.Status.Final():
		return r.Apply
	default:
		return nil
	}
}
