package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// maxAddresses is how many resources and modules the options of one plan may name.
const maxAddresses = 1000

// The limits of a plan follow from the limit of a state, so that any state can be planned.
const (
	// MaxState is the most bytes that a state file may have.
	MaxState = 64 << 20

	// MaxPlanJSON has room for the configuration, and for six copies of each resource: in the
	// prior state, in the planned values, and before and after both its drift and its change.
	MaxPlanJSON = 7 * MaxState

	// MaxPlanFiles has room for the same in the binary plan, which is compressed.
	MaxPlanFiles = 5 * MaxState
)

// Options are what a user asks of a plan. Each is the engines' flag of the same name.
type Options struct {
	Destroy     bool     `json:"destroy,omitempty"`
	RefreshOnly bool     `json:"refresh_only,omitempty"`
	Targets     []string `json:"targets,omitempty"`
	Replace     []string `json:"replace,omitempty"`

	// SkipRefresh is -refresh=false.
	SkipRefresh bool `json:"skip_refresh,omitempty"`
}

// Whole reports whether the plan covers all of a stack. A plan that has targets, or that only
// refreshes, may leave resources as they are.
func (o Options) Whole() bool {
	return len(o.Targets) == 0 && !o.RefreshOnly
}

// Verb returns the command that carries such a plan out.
func (o Options) Verb() string {
	if o.Destroy {
		return string(Destroy)
	}
	return string(Apply)
}

// Validate refuses options that exclude each other, and texts that are not addresses.
func (o Options) Validate() error {
	modes := 0
	for _, chosen := range []bool{o.Destroy, o.RefreshOnly, len(o.Replace) > 0} {
		if chosen {
			modes++
		}
	}
	if modes > 1 {
		return errors.New("a plan can only do one of destroy, refresh-only and replace")
	}

	if o.SkipRefresh && o.RefreshOnly {
		return errors.New("a plan that only refreshes cannot skip that")
	}
	addresses := slices.Concat(o.Targets, o.Replace)
	if len(addresses) > maxAddresses {
		return errors.Errorf("a plan names at most %d addresses", maxAddresses)
	}
	for _, address := range addresses {
		printable := text.Line(address) == address
		if !printable || !strings.Contains(address, ".") {
			return errors.Errorf("%q is not the address of a resource or a module, such as random_id.name", address)
		}
	}
	return nil
}

// Changes counts what a plan does. A resource that is replaced is both added and destroyed.
type Changes struct {
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
	Import  int `json:"import"`
	Outputs int `json:"outputs"`

	// Any is set if applying the plan would change anything, even where no count shows it.
	Any bool `json:"any"`
}

// String sums the plan up as the engines do.
func (c Changes) String() string {
	if !c.Any {
		return "no changes"
	}
	summary := fmt.Sprintf("%d to add, %d to change, %d to destroy", c.Add, c.Change, c.Destroy)
	if c.Import > 0 {
		summary += fmt.Sprintf(", %d to import", c.Import)
	}
	if c.Outputs > 0 {
		summary += ", " + text.Count(c.Outputs, "output") + " to change"
	}
	return summary
}

// SavedPlan is what planning leaves behind.
type SavedPlan struct {
	Engine  template.Engine `json:"engine"`
	Changes Changes         `json:"changes"`

	// Diff is the plan as people read it. Its secrets are masked.
	Diff string `json:"diff"`

	// Text is the engine's own rendering, masked likewise. It is empty if the engine was not asked for one.
	Text string `json:"text,omitempty"`

	// JSON is the engine's own account of the plan. Its secrets are not masked.
	JSON []byte `json:"json"`

	// Files is an archive of the binary plan, the lock file, and whatever else planning wrote.
	// It is nil for a plan that its own job applies.
	Files []byte `json:"files"`
}

// KeptFor returns the parts of the plan that a job of some purpose has a use for.
func (p SavedPlan) KeptFor(purpose Purpose) SavedPlan {
	if !purpose.SavesPlan() {
		p.Files = nil
	}
	if purpose == Check {
		p.JSON = nil
	}
	return p
}
