package cluster

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
)

// Harness is a cluster in a test, with a user's verbs for one model. They fail the
// test on any error.
type Harness struct {
	*Cluster
	Cloud *simcloud.Cloud
	UUID  model.UUID
	Log   *loggo.TestWriter

	t *testing.T
}

// Run runs a test in virtual time, on a new cluster and cloud. It fails if any
// goroutine is left at the end.
func Run(t *testing.T, cloud simcloud.Config, test func(*testing.T, *Harness)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, NewHarness(t, simcloud.New(cloud), true)) })
}

// NewHarness starts a cluster in a synctest bubble. Only one on a cloud can have agents.
func NewHarness(t *testing.T, cloud *simcloud.Cloud, agents bool) *Harness {
	t.Helper()
	h := &Harness{Cloud: cloud, Log: &loggo.TestWriter{}, t: t}
	logs := loggo.NewContext(loggo.INFO)
	h.Must(logs.AddWriter("test", h.Log))
	var err error
	h.Cluster, err = New(Config{Dir: quickDir(t), Cloud: cloud, Agents: agents, Logs: logs})
	h.Must(err)
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Errorf("cannot stop the cluster: %v", err)
		}
	})
	m, err := h.State().FindModel(t.Context(), model.DefaultName)
	h.Must(err)
	h.UUID = m.UUID
	h.Set("default-container-type=" + simcloud.Type)
	return h
}

// quickDir is in memory where that can be had. Virtual time has no power cuts.
func quickDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "croft-test-") //nolint:usetesting // t.TempDir is on a disk
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Must fails the test on an error.
func (h *Harness) Must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// State returns the database.
func (h *Harness) State() *state.State { return h.Controller().State }

// Model returns the model's part of the database.
func (h *Harness) Model() *state.Model { return h.State().Model(h.UUID) }

// AddModel adds a model on the same cloud, and returns the verbs for it.
func (h *Harness) AddModel(name string) *Harness {
	h.t.Helper()
	other := *h
	var err error
	other.UUID, err = h.State().AddModel(h.t.Context(), "", name, model.LocalCloud, nil)
	h.Must(err)
	h.Must(h.startModels())
	return &other
}

// Restart crashes the controller, and starts it again after a while.
func (h *Harness) Restart(away time.Duration) {
	h.t.Helper()
	h.Must(h.Stop())
	time.Sleep(away)
	h.Must(h.Start())
}

// Pass lets virtual time pass, and the workers do all that they can by then.
func (h *Harness) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// StopAgent kills an instance's agent, and returns once the controller has noticed.
func (h *Harness) StopAgent(id instance.ID) {
	h.Cluster.StopAgent(id)
	synctest.Wait()
}

// Set sets model config from KEY=VALUE pairs.
func (h *Harness) Set(pairs ...string) {
	h.t.Helper()
	typed := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		typed[key] = value
	}
	values, err := config.ParseValues(typed)
	h.Must(err)
	h.Must(h.Model().Configure(h.t.Context(), values, nil))
	synctest.Wait()
}

// Add adds machines with a placement and any constraints.
func (h *Harness) Add(count int, placement string, wanted ...string) []machine.ID {
	h.t.Helper()
	n := state.NewMachines{Count: count}
	var err error
	n.Placement, err = machine.ParsePlacement(placement)
	h.Must(err)
	n.Constraints, err = constraints.Parse(strings.Join(wanted, " "))
	h.Must(err)
	ids, err := h.Model().AddMachines(h.t.Context(), "", n)
	h.Must(err)
	return ids
}

// Apply applies a fleet file to the default model.
func (h *Harness) Apply(file string) {
	h.t.Helper()
	f, err := fleet.Parse("fleet.yaml", []byte(file), nil)
	h.Must(err)
	f.Model = model.DefaultName
	_, err = h.State().Apply(h.t.Context(), f, state.ApplyOptions{Destroy: true})
	h.Must(err)
}

// Remove removes machines.
func (h *Harness) Remove(options state.RemoveOptions, ids ...machine.ID) {
	h.t.Helper()
	_, err := h.Model().RemoveMachines(h.t.Context(), ids, options)
	h.Must(err)
}

// Retry retries machines, or with no ids all that have failed.
func (h *Harness) Retry(ids ...machine.ID) {
	h.t.Helper()
	_, err := h.Model().RetryMachines(h.t.Context(), ids, state.RetryOptions{})
	h.Must(err)
}

// Machines returns every machine and container.
func (h *Harness) Machines() []inventory.Machine {
	h.t.Helper()
	all, err := h.ReadMachines(h.t.Context())
	h.Must(err)
	return all
}

// ReadMachines is Machines for a controller that may be gone.
func (h *Harness) ReadMachines(ctx context.Context) (all []inventory.Machine, err error) {
	_, err = h.Model().Survey(ctx, func(_ *status.Summary, m *inventory.Machine) { all = append(all, *m) })
	slices.SortFunc(all, func(a, b inventory.Machine) int { return machine.Compare(a.ID, b.ID) })
	return all, err
}

// Machine returns one that exists.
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

// Pool returns how a pool stands.
func (h *Harness) Pool(name string) status.Pool {
	h.t.Helper()
	summary, agents := h.Summary(), h.Controller().Presence.Model(h.UUID)
	var members []*status.Member
	for _, m := range h.Machines() {
		if m.Pool == name {
			members = append(members, &status.Member{Machine: m, Connected: agents.Status(m.ID).Connected})
		}
	}
	i := slices.IndexFunc(summary.Pools, func(p inventory.Pool) bool { return p.Name == name })
	return summary.Assess(summary.Pools[i], members, agents.Awake(), time.Now())
}

// Says returns all that status says about a machine.
func (h *Harness) Says(id machine.ID) string {
	h.t.Helper()
	member := func(id machine.ID) *status.Member {
		if id == "" {
			return nil
		}
		return &status.Member{Machine: *h.Machine(id), Connected: h.Controller().Presence.Model(h.UUID).Status(id).Connected}
	}
	m := member(id)
	instanceMessage, agentMessage := h.Summary().Explain(m, member(id.Host()), time.Now())
	return fmt.Sprintf("%s; instance %s: %s; agent %s: %s", m.Life, m.Instance.Status, instanceMessage, m.Agent.Status, agentMessage)
}

// Loose returns the instances of a kind that the ledger lists.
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

// OwnerTags returns the tags of an owner's instances.
func (h *Harness) OwnerTags(owner machine.Owner) instance.Tags {
	return provision.OwnerTags(h.State().ControllerUUID(), h.UUID, owner)
}

// Exists reports whether the cloud has an instance.
func (h *Harness) Exists(id instance.ID) bool {
	_, ok := h.Cloud.Instance(id)
	return ok
}

// Await lets time pass until a condition holds, and fails the test if that takes
// longer than limit.
func (h *Harness) Await(limit time.Duration, what string, condition func() bool) {
	h.t.Helper()
	synctest.Wait()
	for began := time.Now(); !condition(); h.Pass(min(max(limit/200, time.Since(began)/4), limit-time.Since(began))) {
		if time.Since(began) >= limit {
			h.t.Fatalf("%s did not happen within %v\n%s", what, limit, h.Describe())
		}
	}
}

// AwaitReady waits until there are that many machines, all ready, and the cloud has
// their instances and no others.
func (h *Harness) AwaitReady(limit time.Duration, count int) {
	h.t.Helper()
	h.Await(limit, fmt.Sprintf("%d ready machines with one instance each", count), func() bool {
		all := h.Machines()
		return len(all) == count && len(h.Cloud.Instances()) == count &&
			!slices.ContainsFunc(all, func(m inventory.Machine) bool { return !m.Ready() || !h.Exists(m.Instance.ID) })
	})
}

// AwaitSaying waits until what status says about a machine has all the parts.
func (h *Harness) AwaitSaying(limit time.Duration, id machine.ID, parts ...string) {
	h.t.Helper()
	h.Await(limit, fmt.Sprintf("machine %s saying %q", id, parts), func() bool {
		says := h.Says(id)
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(says, part) })
	})
}

// Describe lists the machines, the instances and the ledger.
func (h *Harness) Describe() string {
	var b strings.Builder
	for _, m := range h.Machines() {
		fmt.Fprintf(&b, "machine %s (%s, token %s): %s\n", m.ID, m.Instance.ID, m.Attempt.Token, h.Says(m.ID))
	}
	for _, in := range h.Cloud.Instances() {
		fmt.Fprintf(&b, "instance %s: machine %s, token %s\n", in.ID, in.Tags[instance.TagMachine], in.Tags.Token())
	}
	ledger, _ := h.Model().Ledger(h.t.Context())
	for _, loose := range ledger {
		fmt.Fprintf(&b, "%s %s of %s: %s; %s\n", loose.Kind, loose.Instance, loose.Owner, loose.Fate, loose.Message)
	}
	return b.String()
}
