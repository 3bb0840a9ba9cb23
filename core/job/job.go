package job

import (
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// ID names a job within its controller. Ids count from 1, and none is used twice.
type ID int64

// ParseID checks an id that a user typed.
func ParseID(typed string) (ID, error) {
	// An id of 63 bits fits an int64.
	number, err := strconv.ParseUint(typed, 10, 63)
	if err != nil || number == 0 {
		return 0, errors.Errorf("%q is not a job id; ids look like 12, and are listed by: croft job list", typed)
	}
	return ID(number), nil
}

// String returns the id in decimal, or "" for the zero id, which stands for no job.
func (id ID) String() string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(int64(id), 10)
}

// Kind is what a job does.
type Kind string

// The kinds of job. An import reads a template that was pushed, and belongs to no stack.
const (
	Import  Kind = "import"
	Plan    Kind = "plan"
	Apply   Kind = "apply"
	Destroy Kind = "destroy"
)

// Kinds lists the kinds of job.
func Kinds() []Kind {
	return []Kind{Import, Plan, Apply, Destroy}
}

// Writes reports whether a job of this kind changes its stack.
func (k Kind) Writes() bool {
	return k == Apply || k == Destroy
}

// Status tells users how far a job has come. Once the status is final, it never changes.
type Status string

// The statuses of a job. Later releases may add more.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Canceled  Status = "canceled"

	// Lost is the status of a job whose end the controller does not know.
	Lost Status = "lost"
)

// Final reports whether the job is over.
func (s Status) Final() bool {
	return s != Pending && s != Running
}

// Stop is a request that an executor end a job early. A higher value overrules a lower one.
type Stop int

// The ways to stop.
const (
	NoStop Stop = iota

	// Interrupt lets the engine save its state, within the exit time-out.
	Interrupt

	// Kill ends the engine and its children at once.
	Kill
)

// Job is the record of a job. Only [Job.Advance] changes its Status, Stop, Waiting, Held, Applying,
// Joining, Started and Ended.
type Job struct {
	ID ID
	Requirements

	// Model and Stack are the names of the job's model and stack. Both are empty for an import.
	Model string
	Stack string

	// Template is the version that the job runs. That of an import has no version number until
	// the import has succeeded.
	Template template.Ref

	// Commit is that of the source which the job runs, if it is known.
	Commit string

	Options Options

	Review Review

	// Plan is the job whose saved plan this one applies, or 0.
	Plan ID

	Status  Status
	Percent int
	Changes Changes
	Stop    Stop

	// Error is one line that says why the job did not succeed.
	Error string

	// Waiting is set until the job's turn on its stack has come. Behind is the job that it waits for.
	Waiting bool
	Behind  ID

	// BehindLockOf names the user whose lock on the stack the job waits for, if it does.
	BehindLockOf string

	// ReadByPools names the pools that take outputs of the stack, if the plan changes any output. It is not stored.
	ReadByPools []string

	// Held is set while an executor has the job, and has not made its last report.
	Held bool

	// Applying is set once the job has been allowed to change its stack, and stays set.
	Applying bool

	// Joining is set while the job only waits for the agents of its machines.
	Joining bool

	CreatedBy string
	Created   time.Time
	Started   time.Time
	Ended     time.Time
	Executor  ExecutorID
}

// Lease describes a running job to the worker that notices lost executors.
type Lease struct {
	Job      ID
	Executor ExecutorID
	Started  time.Time

	// Timeout is how long the executor may say nothing of the job.
	Timeout time.Duration
}
