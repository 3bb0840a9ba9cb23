package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/testing/parts"
)

// nomadConfig spares Nomad the clouds' metadata services, other drivers, copying the system into each
// task, and collecting tasks that still run. Nomad keeps its tasks' output, as Croft does.
const nomadConfig = `
log_level            = "error"
disable_update_check = true
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
client {
  chroot_env { %q = "/bin/busybox" }
  cni_path                = "/usr/lib/cni"
  gc_max_allocs           = 10000
  gc_disk_usage_threshold = 99
  cpu_total_compute       = 10000
  options {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "exec"
  }
}
`

// A nomadNetwork is the mode of a group's network.
type nomadNetwork string

const (
	nomadHostNetwork nomadNetwork = "host"
	nomadBridge      nomadNetwork = "bridge"
)

// A nomad is "nomad agent -dev" on an island, as the peer that Croft's local machines are compared with.
type nomad struct {
	*workspace
	program string

	// agent is nil while Nomad is not running. Its process enters the island, and Nomad is its child.
	agent *exec.Cmd

	// jobs counts the jobs that were run, to give each a name.
	jobs int

	// earlierCgroups are those that another Nomad had made on this host, and that must be left alone.
	earlierCgroups []string
}

func nomadCgroups() []string {
	return append(glob("/sys/fs/cgroup/*/nomad*"), glob("/sys/fs/cgroup/nomad*")...)
}

// newNomad prepares Nomad's config and its island. It fails with errSkipped if Nomad is not installed.
func newNomad() (*nomad, error) {
	program, err := exec.LookPath(filepath.Join(parts.Root(), "bin", "nomad", "bin", "nomad"))
	if err != nil {
		program, err = exec.LookPath("nomad")
	}
	if err != nil {
		return nil, errors.WithType(errors.New("Nomad is not installed"), errSkipped)
	}
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return nil, errors.Trace(err)
	}
	w, err := newWorkspace(roleVariable + "=" + roleNomadClient)
	if err != nil {
		return nil, err
	}
	w.env = append(w.env, "TMPDIR="+w.dir)

	if err := os.WriteFile(w.path("nomad.hcl"), fmt.Appendf(nil, nomadConfig, busybox), 0o600); err != nil {
		w.remove()
		return nil, errors.Trace(err)
	}
	if err := w.moveToIsland(); err != nil {
		w.remove()
		return nil, err
	}
	return &nomad{workspace: w, program: program, earlierCgroups: nomadCgroups()}, nil
}

// A timeSpan is from when until when the client did something.
type timeSpan struct {
	began time.Time
	ended time.Time
}

// callClient runs runNomadClient on the island, which is the only place that Nomad can be reached from.
func (n *nomad) callClient(ctx context.Context, args ...string) (timeSpan, error) {
	self, err := os.Executable()
	if err != nil {
		return timeSpan{}, errors.Trace(err)
	}
	output, err := n.command(ctx, self, args...).CombinedOutput()
	if err != nil {
		return timeSpan{}, errors.Annotatef(err, "%s", output)
	}
	var began, ended int64
	if _, err := fmt.Sscan(string(output), &began, &ended); err != nil {
		return timeSpan{}, errors.Annotatef(err, "%s", output)
	}
	return timeSpan{began: time.Unix(0, began), ended: time.Unix(0, ended)}, nil
}

// startAgent returns how long Nomad takes to have a node that is ready.
func (n *nomad) startAgent(ctx context.Context) (time.Duration, error) {
	agent := n.command(ctx, n.program, "agent", "-dev", "-config", "nomad.hcl")
	agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	began := time.Now()
	if err := agent.Start(); err != nil {
		return 0, errors.Trace(err)
	}
	n.agent = agent

	waited, err := n.callClient(ctx, "ready")
	if err != nil {
		return 0, err
	}
	return waited.ended.Sub(began), nil
}

func (n *nomad) stopAgent() {
	if n.agent == nil {
		return
	}
	_ = syscall.Kill(-n.agent.Process.Pid, syscall.SIGINT)
	_ = n.agent.Wait()
	n.agent = nil
}

// totalMemory adds up all processes on the island: Nomad, its tasks, and their helpers.
func (n *nomad) totalMemory() int {
	island := process(n.agent.Process.Pid).networkNamespace()
	return totalMemoryOf(func(p process) bool { return p.networkNamespace() == island })
}

func (n *nomad) agentMemory() int {
	return process(n.agent.Process.Pid).onlyChild().residentMemory()
}

// runTasks starts some tasks, calls whileRunning, and stops them. It returns how long the start took.
func (n *nomad) runTasks(ctx context.Context, count int, network nomadNetwork, whileRunning func()) (time.Duration, error) {
	n.jobs++
	id := fmt.Sprint("job", n.jobs)
	started, err := n.callClient(ctx, "run", id, strconv.Itoa(count), string(network))
	if err != nil {
		_, _ = n.callClient(ctx, "stop", id)
		return 0, err
	}
	whileRunning()
	if _, err := n.callClient(ctx, "stop", id); err != nil {
		return 0, err
	}
	return started.ended.Sub(started.began), nil
}

// close also removes the control groups that Nomad leaves on the host.
func (n *nomad) close() {
	n.stopAgent()
	n.remove()
	for _, group := range nomadCgroups() {
		if !slices.Contains(n.earlierCgroups, group) {
			removeCgroupTree(group)
		}
	}
}

// removeCgroupTree removes a control group after all below it. Its files cannot be removed, and need not be.
func removeCgroupTree(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			removeCgroupTree(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir)
}
