package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/internal/presence"
)

// Machines returns every machine and container, in natural order.
func (h *Harness) Machines() []inventory.Machine {
	h.t.Helper()
	machines, err := h.ReadMachines(h.t.Context())
	h.Must(err)
	return machines
}

// ReadMachines is like Machines, but returns its error, for a caller whose controller may have crashed.
func (h *Harness) ReadMachines(ctx context.Context) ([]inventory.Machine, error) {
	var machines []inventory.Machine
	_, err := h.Model().VisitMachines(ctx, func(_ *status.Summary, m *inventory.Machine) {
		machines = append(machines, *m)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(machines, func(a, b inventory.Machine) int { return machine.Compare(a.ID, b.ID) })
	return machines, nil
}

// Machine returns a machine, which must exist.
func (h *Harness) Machine(id machine.ID) *inventory.Machine {
	h.t.Helper()
	m, err := h.Model().Machine(h.t.Context(), id)
	h.Must(err)
	return &m
}

// Summary returns the model's summary.
func (h *Harness) Summary() status.Summary {
	h.t.Helper()
	summary, err := h.Model().Summary(h.t.Context())
	h.Must(err)
	return summary
}

func (h *Harness) presence() *presence.Model {
	return h.Controller().Presence.Model(h.UUID)
}

// withPresence adds to a machine whether its agent is connected.
func (h *Harness) withPresence(m inventory.Machine) *status.Member {
	return &status.Member{Machine: m, Connected: h.presence().Status(m.ID).Connected}
}

// Pool returns how a pool stands, which must exist.
func (h *Harness) Pool(name string) status.Pool {
	h.t.Helper()
	summary := h.Summary()
	var members []*status.Member
	for _, m := range h.Machines() {
		if m.Pool == name {
			members = append(members, h.withPresence(m))
		}
	}
	i := slices.IndexFunc(summary.Pools, func(p inventory.Pool) bool { return p.Name == name })
	require.GreaterOrEqual(h.t, i, 0, "there is no pool %s", name)
	return summary.Assess(summary.Pools[i], members, h.presence().Awake(), time.Now())
}

// Says returns all that status says about a machine, in one line.
func (h *Harness) Says(id machine.ID) string {
	h.t.Helper()
	m := h.withPresence(*h.Machine(id))
	var host *status.Member
	if id.Host() != "" {
		host = h.withPresence(*h.Machine(id.Host()))
	}
	instanceMessage, agentMessage := h.Summary().Explain(m, host, time.Now())
	return fmt.Sprintf("%s; instance %s: %s; agent %s: %s", m.Life, m.Instance.Status, instanceMessage, m.Agent.Status, agentMessage)
}

// Loose returns the instances of one kind that the ledger lists.
func (h *Harness) Loose(kind harvest.Kind) []instance.ID {
	h.t.Helper()
	ledger, err := h.Model().Ledger(h.t.Context())
	h.Must(err)
	var ids []instance.ID
	for _, loose := range ledger {
		if loose.Kind == kind {
			ids = append(ids, loose.Instance)
		}
	}
	return ids
}

// OwnerTags returns the tags that all of an owner's instances have.
func (h *Harness) OwnerTags(owner machine.Owner) instance.Tags {
	return provision.OwnerTags(h.State().ControllerUUID(), h.UUID, owner)
}

// Exists reports whether the cloud has an instance.
func (h *Harness) Exists(id instance.ID) bool {
	_, exists := h.Cloud.Instance(id)
	return exists
}

// Describe lists the machines, the cloud's instances and the ledger, for the message of a failed test.
func (h *Harness) Describe() string {
	var lines strings.Builder
	for _, m := range h.Machines() {
		fmt.Fprintf(&lines, "machine %s (%s, token %s): %s\n", m.ID, m.Instance.ID, m.Attempt.Token, h.Says(m.ID))
	}
	for _, in := range h.Cloud.Instances() {
		fmt.Fprintf(&lines, "instance %s: machine %s, token %s\n", in.ID, in.Tags[instance.TagMachine], in.Tags.Token())
	}
	ledger, err := h.Model().Ledger(h.t.Context())
	h.Must(err)
	for _, loose := range ledger {
		fmt.Fprintf(&lines, "%s %s of %s: %s; %s\n", loose.Kind, loose.Instance, loose.Owner, loose.Fate, loose.Message)
	}
	return lines.String()
}
