package job

// Purpose says why a job was queued, if it was not simply to plan or to apply a stack as it is.
type Purpose string

// The purposes. A job of the first two kinds makes a plan that can never be applied.
const (
	// OfDirectory is the plan of a directory that is no version of the stack, as for a pull request.
	OfDirectory Purpose = "directory"

	// Check is a plan of what was last applied, which looks for drift.
	Check Purpose = "check"

	// AutoApply is a plan, or the apply of that plan, which the stack's auto-apply has queued.
	AutoApply Purpose = "auto-apply"
)

// SavesPlan reports whether a plan of this purpose is kept, so that it can be applied.
func (p Purpose) SavesPlan() bool {
	return p != OfDirectory && p != Check
}

// ReviewStatus says whether a saved plan can be applied.
type ReviewStatus string

// The statuses of a saved plan.
const (
	AwaitingApproval ReviewStatus = "awaiting approval"
	Ready            ReviewStatus = "ready"
	Applied          ReviewStatus = "applied"
	Discarded        ReviewStatus = "discarded"

	// Stale is a plan whose stack has changed since it was made.
	Stale ReviewStatus = "stale"
)

// Open reports whether the plan may yet be applied.
func (s ReviewStatus) Open() bool {
	return s == AwaitingApproval || s == Ready
}

// Review is what people have said of a job's saved plan.
type Review struct {
	ApprovedBy  []string
	DiscardedBy string

	// Status and Needed follow from the stack as it is now, so they are not stored. Status is empty
	// for a job that has no saved plan. Needed is how many approvals the stack asks for.
	Status ReviewStatus
	Needed int
}

// HasSavedPlan reports whether the job has made a plan that could be applied at that time.
func (j Job) HasSavedPlan() bool {
	return j.Kind == Plan && j.Status == Succeeded && j.Purpose.SavesPlan()
}

// AwaitsApproval reports whether the job's plan, which is not stale, must wait for a person.
// An automatic plan that destroys does so even on a stack that asks for no approvals.
func (j Job) AwaitsApproval(needed int) bool {
	if j.Purpose == AutoApply && j.Changes.Destroy > 0 {
		needed = max(needed, 1)
	}
	return len(j.Review.ApprovedBy) < needed
}
