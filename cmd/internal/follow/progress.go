package follow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/machine"
)

// maxReasonsInError is how many machines and pools the error of a wait names.
const maxReasonsInError = 5

// Progress is how near a status is to a goal.
type Progress struct {
	// Done of Total machines are in the state that Verb names, as in "2 of 3 ready".
	Done, Total int
	Verb        string

	// NotWaitedFor counts the machines that are not done, but that their pools can do without.
	// They are no part of Total.
	NotWaitedFor int

	// Waiting has the machines that are waited for.
	Waiting []*croftv1.Machine

	// OtherReasons has a line for each other thing that is waited for, such as a pool.
	OtherReasons []string
}

// Reached reports whether nothing is left to wait for.
func (p Progress) Reached() bool {
	return len(p.Waiting) == 0 && len(p.OtherReasons) == 0
}

// Reasons returns a line for each of the first limit things that are waited for, machines first.
// If there are more, one further line counts them.
func (p Progress) Reasons(limit int) []string {
	return listReasons(p.Waiting, p.OtherReasons, limit)
}

// summary returns the counts in words, as in "2 of 3 ready".
func (p Progress) summary() string {
	summary := fmt.Sprintf("%d of %d %s", p.Done, p.Total, p.Verb)
	if p.NotWaitedFor > 0 {
		summary += fmt.Sprintf(", and %d not waited for", p.NotWaitedFor)
	}
	return summary
}

// failures gathers what makes a goal unreachable.
type failures struct {
	machines []*croftv1.Machine

	// otherReasons has a line for each failure that no machine's own message explains.
	otherReasons []string
}

// err returns an error that names the first few failures, or nil if there are none.
func (f failures) err() error {
	reasons := listReasons(f.machines, f.otherReasons, maxReasonsInError)
	if len(reasons) == 0 {
		return nil
	}
	return errors.New(strings.Join(reasons, "\n"))
}

// listReasons is Progress.Reasons for any machines and other reasons. It sorts machines in place.
func listReasons(machines []*croftv1.Machine, otherReasons []string, limit int) []string {
	slices.SortFunc(machines, compareByID)

	var lines []string
	for _, m := range machines[:min(len(machines), limit)] {
		lines = append(lines, machineReason(m))
	}
	room := limit - len(lines)
	lines = append(lines, otherReasons[:min(len(otherReasons), room)]...)

	if unlisted := len(machines) + len(otherReasons) - len(lines); unlisted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", unlisted))
	}
	return lines
}

// machineReason says why a machine is waited for.
func machineReason(m *croftv1.Machine) string {
	// Only two kinds of wait leave a machine without a message.
	withoutMessage := "it is being removed"
	if isAlive(m) {
		withoutMessage = "starting run"
	}
	return fmt.Sprintf("machine %s: %s", m.GetId(), cmp.Or(view.MachineMessage(m), withoutMessage))
}

// isAlive reports whether a machine exists, and is not being removed.
func isAlive(m *croftv1.Machine) bool {
	return machine.Life(m.GetLife()) == machine.Alive
}
