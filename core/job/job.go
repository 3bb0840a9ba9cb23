// Package job describes the work that executors do, and what they and the
// controller tell each other about it. It is not offered to other programs.
package job

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// ID names a job within its controller. Ids count from 1, and none is used twice.
type ID int64

// ParseID checks an id that a user typed.
func ParseID(s string) (ID, error) {
	n, err := strconv.ParseUint(s, 10, 63)
	if err != nil || n == 0 {
		return 0, errors.Errorf("%q is not a job id; ids look like 12, and are listed by: croft job list", s)
	}
	return ID(n), nil
}

// String returns "" for the zero id.
func (id ID) String() string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(int64(id), 10)
}

// Kind is what a job does.
type Kind string

// The kinds of job.
const (
	Import  Kind = "import"
	Plan    Kind = "plan"
	Apply   Kind = "apply"
	Destroy Kind = "destroy"
)

// Kinds lists the kinds of job.
func Kinds() []Kind { return []Kind{Import, Plan, Apply, Destroy} }

// Writes reports whether a job of this kind changes its stack.
func (k Kind) Writes() bool { return k == Apply || k == Destroy }

// Status says how far a job has come. Once it is final, it stays.
type Status string

// The statuses of a job. Later releases may add more.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Canceled  Status = "canceled"

	// Lost is a job of which the controller does not know the end.
	Lost Status = "lost"
)

// Final reports whether the job is over.
func (s Status) Final() bool { return s != Pending && s != Running }

// Stop is a request to end a job early. A higher one overrules a lower.
type Stop int

// The ways to stop.
const (
	NoStop Stop = iota

	// Interrupt lets the engine save its state, within the exit time-out.
	Interrupt

	// Kill ends the engine and its children at once.
	Kill
)

// Options are what a user asks of a plan.
type Options struct {
	Destroy     bool     `json:"destroy,omitempty"`
	RefreshOnly bool     `json:"refresh_only,omitempty"`
	Targets     []string `json:"targets,omitempty"`
	Replace     []string `json:"replace,omitempty"`
}

// Whole reports whether the plan is to bring all of a stack in line.
func (o Options) Whole() bool { return len(o.Targets) == 0 && !o.RefreshOnly }

// Validate refuses options that exclude each other, and addresses that are no such thing.
func (o Options) Validate() error {
	const maxAddresses = 1000
	switch {
	case o.Destroy && o.RefreshOnly, len(o.Replace) > 0 && (o.Destroy || o.RefreshOnly):
		return errors.New("a plan can only do one of destroy, refresh-only and replace")
	case len(o.Targets)+len(o.Replace) > maxAddresses:
		return errors.Errorf("a plan names at most %d addresses", maxAddresses)
	}
	for _, addresses := range [][]string{o.Targets, o.Replace} {
		for _, address := range addresses {
			if !strings.Contains(address, ".") || text.Line(address) != address {
				return errors.Errorf("%q is not the address of a resource or a module, such as random_id.name", address)
			}
		}
	}
	return nil
}

// Changes sum a plan up. A resource that is replaced is both added and destroyed.
type Changes struct {
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
	Import  int `json:"import"`
	Outputs int `json:"outputs"`

	// Any is set if applying the plan would change anything, even where none of
	// the counts shows it.
	Any bool `json:"any"`
}

func (c Changes) String() string {
	if !c.Any {
		return "no changes"
	}
	s := fmt.Sprintf("%d to add, %d to change, %d to destroy", c.Add, c.Change, c.Destroy)
	if c.Import > 0 {
		s += fmt.Sprintf(", %d to import", c.Import)
	}
	if c.Outputs > 0 {
		s += ", " + text.Count(c.Outputs, "output") + " to change"
	}
	return s
}

// Job is the record of a job.
type Job struct {
	ID ID
	Requirements

	// Model and Stack are empty for an import. Its template has no version until
	// it has succeeded.
	Model, Stack string
	Template     template.Ref

	Options Options

	// Plan is the job whose saved plan this one applies, or 0.
	Plan ID

	Status  Status
	Percent int
	Changes Changes
	Stop    Stop

	// Error is one line that says why the job did not succeed.
	Error string

	// Joining is set while the job only waits for the agents of its machines.
	Joining bool

	CreatedBy               string
	Created, Started, Ended time.Time
	Executor                ExecutorID
}

// Lease is a running job, and for how long its executor may be silent.
type Lease struct {
	Job      ID
	Executor ExecutorID
	Started  time.Time
	Timeout  time.Duration
}
