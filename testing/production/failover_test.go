package production_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/parts"
)

// A trio is three controllers on one PostgreSQL.
type trio struct {
	t        *testing.T
	postgres *parts.Postgres
	homes    []*home
}

func newTrio(t *testing.T, env []string, flags ...string) trio {
	t.Parallel()
	c := trio{t: t, postgres: parts.NewPostgres(t), homes: []*home{newHome(t, env...), newHome(t, env...), newHome(t, env...)}}
	url, err := c.postgres.NewDatabase()
	require.NoError(t, err)
	c.homes[0].up(append(flags, "--database", url)...)
	for _, h := range c.homes[1:] {
		h.pipe(c.homes[0].croft("controller", "export-keys"), "controller", "import-keys")
		h.up(flags...)
	}
	return c
}

func (c trio) controllers(client *api.Client) []*croftv1.Controller {
	response, _ := client.ListControllers(c.t.Context(), &croftv1.ListControllersRequest{})
	return response.GetControllers()
}

// holder waits until all three run, and returns the one that holds a model.
func (c trio) holder(client *api.Client, model string) (found *home) {
	eventually(c.t, func() string {
		all := c.controllers(client)
		i := slices.IndexFunc(all, func(c *croftv1.Controller) bool { return slices.Contains(c.GetModels(), model) })
		if i < 0 || slices.ContainsFunc(all, func(c *croftv1.Controller) bool { return len(c.GetModels()) == 0 }) {
			return fmt.Sprint("the models are not spread: ", all)
		}
		found = c.homes[slices.IndexFunc(c.homes, func(h *home) bool { return h.read("controller/name") == all[i].GetName() })]
		return ""
	})
	return found
}

// A load adds and removes the machines of one model, and remembers what it was told.
type load struct {
	model, uuid string
	client      *api.Client

	// instances has the first that each machine was seen to have, until its removal is asked for.
	instances map[string]string
	removed   []string
	faults    []string
}

func (l *load) run(ctx context.Context) {
	for round := 0; ctx.Err() == nil; round++ {
		added, err := l.client.AddMachines(context.WithoutCancel(ctx), &croftv1.AddMachinesRequest{Model: l.model, Count: 2, RequestId: rand.Text()})
		for _, id := range added.GetMachines() {
			l.instances[id] = ""
		}
		if machines := l.look(ctx); err == nil && len(machines) > 20 {
			id := machines[round*7%len(machines)].GetId()
			delete(l.instances, id)
			if _, err := l.client.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: l.model, Machines: []string{id}}); err == nil {
				l.removed = append(l.removed, id)
			}
		}
		time.Sleep(400 * time.Millisecond)
	}
}

func (l *load) look(ctx context.Context) []*croftv1.Machine {
	response, _ := l.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: l.model})
	for _, m := range response.GetStatus().GetMachines() {
		now := m.GetInstance().GetId()
		if first, wanted := l.instances[m.GetId()]; wanted && first == "" {
			l.instances[m.GetId()] = now
		} else if wanted && first != now {
			l.faults = append(l.faults, fmt.Sprintf("machine %s had instance %s, and has %q", m.GetId(), first, now))
		}
	}
	return response.GetStatus().GetMachines()
}

// A fileCloud is the directory of testdata/cloud.
type fileCloud string

// firstStart returns when the cloud was first asked for an instance of a model, after a time.
func (c fileCloud) firstStart(uuid string, after time.Time) (time.Time, bool) {
	journal, _ := os.ReadFile(filepath.Join(string(c), "journal"))
	for line := range strings.Lines(string(journal)) {
		stamp, call, _ := strings.Cut(line, " ")
		seconds, _ := strconv.ParseFloat(stamp, 64)
		if at := time.UnixMilli(int64(seconds * 1000)); at.After(after) && strings.HasPrefix(call, "start "+uuid) {
			return at, true
		}
	}
	return time.Time{}, false
}

func (c fileCloud) instances() []string {
	names, _ := fs.Glob(os.DirFS(string(c)), "vm-*")
	return names
}

func TestOneInstanceAndNoLeakWhileControllersAndTheirDatabaseFail(t *testing.T) {
	c, cloud := newTrio(t, nil, "--no-executor"), fileCloud(t.TempDir())
	first := c.homes[0]
	first.croft("cloud", "add", "files", "--type=plugin", "program=./testdata/cloud", "dir="+string(cloud))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	var loads []*load
	for i, h := range c.homes {
		l := &load{model: fmt.Sprint("m", i), client: h.client(), instances: map[string]string{}}
		added, err := l.client.AddModel(ctx, &croftv1.AddModelRequest{Name: l.model, Cloud: "files", Config: map[string]string{
			"sweep-interval": "2s", "provision-retry-delay": "1s", "provisioner-harvest-mode": "all", "harvest-grace": "1s", "harvest-limit": "1000",
		}})
		require.NoError(t, err)
		l.uuid, loads = added.GetModel().GetUuid(), append(loads, l)
		running.Go(func() { l.run(ctx) })
	}
	client := first.client()

	// resumes has a controller that is well add a machine, since the load's may be waiting on one that is not.
	resumes := func(fault string, l *load, well *home, since time.Time) {
		t.Helper()
		eventually(t, func() string {
			_, err := well.client().AddMachines(ctx, &croftv1.AddMachinesRequest{Model: l.model, Count: 1})
			return strings.TrimPrefix(fmt.Sprint(err), "<nil>")
		})
		eventually(t, func() string {
			// The calls that had been launched may begin a little after the fault.
			at, started := cloud.firstStart(l.uuid, since.Add(2*time.Second))
			if !started {
				_, _ = well.client().AddMachines(ctx, &croftv1.AddMachinesRequest{Model: l.model, Count: 1})
				time.Sleep(time.Second)
				return "provisioning never resumed after " + fault
			}
			if t.Logf("after %s, provisioning had resumed in %v", fault, at.Sub(since).Round(100*time.Millisecond)); at.Sub(since) > 15*time.Second {
				t.Error("that is too late")
			}
			return ""
		})
	}
	other := func(h *home) *home { return c.homes[(slices.Index(c.homes, h)+1)%3] }
	for _, l := range loads {
		eventually(t, func() string {
			if _, started := cloud.firstStart(l.uuid, time.Time{}); !started {
				return "nothing starts"
			}
			return ""
		})
	}

	victim := c.holder(client, "m0")
	victim.signal(syscall.SIGKILL)
	resumes("SIGKILL", loads[0], other(victim), time.Now())
	victim.up("--no-executor")

	victim = c.holder(client, "m1")
	victim.signal(syscall.SIGSTOP)
	resumes("SIGSTOP", loads[1], other(victim), time.Now())
	victim.signal(syscall.SIGCONT)
	eventually(t, func() string {
		if !strings.Contains(victim.read("controller/controller.log"), "has a new lease") {
			return "the controller that woke has not noticed"
		}
		return ""
	})

	c.holder(client, "m2")
	c.postgres.Stop()
	eventually(t, func() string {
		if _, err := client.GetController(ctx, &croftv1.GetControllerRequest{}); !api.Unreachable(err) {
			return "a controller still serves without its database"
		}
		return ""
	})
	require.NoError(t, c.postgres.Start())
	resumes("PostgreSQL's return", loads[2], first, time.Now())

	c.holder(client, "m2")
	stop()
	running.Wait()
	eventually(t, func() string {
		var recorded []string
		for _, l := range loads {
			machines := l.look(t.Context())
			has := func(id string) bool {
				return slices.ContainsFunc(machines, func(m *croftv1.Machine) bool { return m.GetId() == id })
			}
			for id := range l.instances {
				if !has(id) {
					return fmt.Sprintf("machine %s of %s was acknowledged, and is lost", id, l.model)
				}
			}
			if i := slices.IndexFunc(l.removed, has); i >= 0 {
				return fmt.Sprintf("machine %s of %s was removed, and is still there", l.removed[i], l.model)
			}
			for _, m := range machines {
				recorded = append(recorded, m.GetInstance().GetId())
			}
		}
		slices.Sort(recorded)
		return cmp.Diff(recorded, cloud.instances())
	})
	for _, l := range loads {
		if t.Logf("%s has %d machines, and %d were removed", l.model, len(l.instances), len(l.removed)); len(l.faults) > 0 || len(l.removed) == 0 {
			t.Error(l.faults)
		}
	}
}

func TestAgentsExecutorsAndClientsWorkThroughAnyController(t *testing.T) {
	parts.Need(t, "tofu", "jq", "curl")
	c, vms := newTrio(t, nil, "--no-executor"), t.TempDir()
	t.Cleanup(func() { uninstallAgents(t, vms) })
	first := c.homes[0]
	first.croft("cloud", "add", "dirs", "--type=plugin", "program="+filepath.Join(parts.Root(), "examples/plugin/dircloud"), "dir="+vms, "idempotent=true")
	first.croft("apply", first.write("fleet.yaml", "{model: lab, cloud: dirs, pools: {web: {count: 4, run: 'echo hello from $CROFT_MACHINE; exec sleep 1000'}}}"), "--wait")

	// A cloud of one host stays with that host's controller, whichever is asked.
	last := c.homes[2].read("controller/name")
	first.croft("cloud", "add", "there", "--type=process", "--controller", last)
	first.croft("model", "add", "bound", "--cloud=there")
	c.homes[1].croft("machine", "add", "-m", "bound", "--wait")
	if found, _ := filepath.Glob(c.homes[2].path("instances/process/*.json")); len(found) != 1 {
		t.Errorf("controller %s has the instances %v", last, found)
	}

	executor := first.command("executor", "run", "--work-dir", first.path("executor"), "--no-download")
	executor.Env = append(executor.Env, "CROFT_TOKEN="+first.croft("token", "create", "lab", "--role=executor"))
	require.NoError(t, executor.Start())
	defer func() { _, _ = executor.Process.Signal(syscall.SIGTERM), executor.Wait() }()
	first.croft("template", "push", "t", filepath.Dir(first.write("t/main.tf", `resource "terraform_data" "r" { input = timestamp() }`)))
	first.croft("stack", "add", "s", "--template=t", "-m", "lab")

	works := func(h *home) {
		t.Helper()
		h.croft("wait", "-m", "lab")
		for id := range strings.FieldsSeq("0 1 2 3") {
			if said := h.pipe("in", "exec", "-m", "lab", id, "--", "sh", "-c", "cat; echo $CROFT_MACHINE"); said != "in"+id {
				t.Errorf("exec on %s said %q", id, said)
			}
			h.croft("machine", "report", "-m", "lab", id)
			eventually(t, func() string {
				if log := h.croft("machine", "logs", "-m", "lab", id); !strings.Contains(log, "hello from "+id) {
					return "the log has only: " + log
				}
				return ""
			})
		}
		if log := h.croft("stack", "apply", "s", "-m", "lab", "--yes"); !strings.Contains(log, "Apply complete") || !strings.Contains(h.croft("executor", "list"), "lab") {
			t.Errorf("the job printed %q", log)
		}
	}
	for _, h := range c.homes {
		works(h)
	}

	// Every agent and the executor lose their controller at least once, and so does each home's client.
	for _, h := range c.homes[:2] {
		h.signal(syscall.SIGKILL)
	}
	eventually(t, func() string {
		if list := first.croft("controller", "list"); strings.Count(list, "away") != 2 {
			return list
		}
		return ""
	})
	works(first)
	if status := first.croft("status"); !strings.Contains(status, "which is not running") {
		t.Errorf("the model on a dead controller's host says:\n%s", status)
	}
	first.up("--no-executor")
	c.homes[2].croft("down")
	works(c.homes[2])
	for id := range strings.FieldsSeq("0 1 2 3") {
		if history := first.croft("machine", "history", "-m", "lab", id); strings.Contains(history, "down") {
			t.Errorf("machine %s was taken for down:\n%s", id, history)
		}
	}
}
