package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/testing/parts"
)

// nomadConfig spares Nomad the clouds' metadata services, other drivers, copying the system into
// each task, and collecting tasks that still run. It keeps its tasks' output, as Croft does.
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
  gc_max_allocs           = 10000
  gc_disk_usage_threshold = 99
  cpu_total_compute       = 10000
  options {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "exec"
  }
}
`

const nomadJob = `{"Job": {"ID": %q, "Type": "batch", "TaskGroups": [{"Name": "g", "Count": %d, "Tasks": [{"Name": "t", "Driver": "exec",
	"Config": {"command": "/bin/busybox", "args": ["sleep", "3600"]}, "Resources": {"CPU": 10, "MemoryMB": 32}, "KillSignal": "SIGKILL"}]}]}}`

// A nomad is the peer: nomad agent -dev, on an island.
type nomad struct {
	*yard
	program string
	agent   *exec.Cmd
	jobs    int

	// cgroups are the host's, from before Nomad made its own.
	cgroups []string
}

func nomadCgroups() []string {
	found, _ := filepath.Glob("/sys/fs/cgroup/*/nomad*") // the patterns are well formed
	unified, _ := filepath.Glob("/sys/fs/cgroup/nomad*")
	return append(found, unified...)
}

func newNomad(ctx context.Context) (*nomad, error) {
	program, err := exec.LookPath(filepath.Join(parts.Root(), "bin", "nomad", "bin", "nomad"))
	if err != nil {
		if program, err = exec.LookPath("nomad"); err != nil {
			return nil, errors.WithType(errors.New("Nomad is not installed"), errSkipped)
		}
	}
	busybox, _ := exec.LookPath("busybox") // the caller needs it too
	n := &nomad{yard: &yard{}, program: program, cgroups: nomadCgroups()}
	if n.dir, err = os.MkdirTemp(diskDir, "croft-bench-"); err != nil {
		return nil, errors.Trace(err)
	}
	n.env = append(n.baseEnv(), "TMPDIR="+n.dir, roleVariable+"=nomad-client")
	if err := n.prepare(busybox); err != nil {
		n.close(ctx)
		return nil, err
	}
	return n, nil
}

// prepare writes Nomad's config, and makes its island.
func (n *nomad) prepare(busybox string) (err error) {
	if err := os.Chmod(n.dir, 0o755); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(filepath.Join(n.dir, "nomad.hcl"), fmt.Appendf(nil, nomadConfig, busybox), 0o600); err != nil {
		return errors.Trace(err)
	}
	n.island, err = parts.StartIsland(n.dir)
	return err
}

// call has callNomad do something on the island, and returns from when until when that was.
func (n *nomad) call(ctx context.Context, args ...string) (began, ended time.Time, err error) {
	self, _ := os.Executable() // the command says if there is none
	said, err := n.command(ctx, n.dir, self, args...).CombinedOutput()
	var from, to int64
	_, _ = fmt.Sscan(string(said), &from, &to)
	return time.Unix(0, from), time.Unix(0, to), errors.Annotatef(err, "%s", said)
}

// start returns how long the agent took to have a node that is ready.
func (n *nomad) start(ctx context.Context) (time.Duration, error) {
	n.agent = n.command(ctx, n.dir, n.program, "agent", "-dev", "-config", "nomad.hcl")
	n.agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	began := time.Now()
	if err := n.agent.Start(); err != nil {
		return 0, errors.Trace(err)
	}
	_, ready, err := n.call(ctx, "ready")
	return ready.Sub(began), err
}

func (n *nomad) memory() int {
	network := process(n.agent.Process.Pid).network()
	return proportionalOf(func(p process) bool { return p.network() == network })
}

// resident is that of the agent alone.
func (n *nomad) resident() int {
	child, _ := strconv.Atoi(strings.TrimSpace(process(n.agent.Process.Pid).read(fmt.Sprintf("task/%d/children", n.agent.Process.Pid))))
	return process(child).resident()
}

// tasks runs so many, and returns how long that took, and what stops them.
func (n *nomad) tasks(ctx context.Context, count int) (took time.Duration, stop func() error, err error) {
	n.jobs++
	id := fmt.Sprint("job", n.jobs)
	began, ended, err := n.call(ctx, "run", id, strconv.Itoa(count))
	return ended.Sub(began), func() error {
		_, _, err := n.call(ctx, "stop", id)
		return err
	}, err
}

func (n *nomad) stop() {
	if n.agent != nil && n.agent.Process != nil {
		_, _ = syscall.Kill(-n.agent.Process.Pid, syscall.SIGINT), n.agent.Wait()
	}
	n.agent = nil
}

func (n *nomad) close(context.Context) {
	if n.stop(); n.island != nil {
		n.island.Stop()
	}
	for _, dir := range nomadCgroups() {
		var groups []string
		_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.IsDir() && !slices.Contains(n.cgroups, dir) {
				groups = append(groups, path)
			}
			return nil
		})
		for _, group := range slices.Backward(groups) {
			_ = os.Remove(group)
		}
	}
	_ = os.RemoveAll(n.dir)
}

// callNomad is Nomad's client. It prints when it began and when it ended.
func callNomad(ctx context.Context, args []string) (err error) {
	index := "0"
	call := func(method, path, body string, answer any) error {
		request, _ := http.NewRequestWithContext(ctx, method, "http://127.0.0.1:4646/v1/"+path, strings.NewReader(body)) // the URL is well formed
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return errors.Trace(err)
		}
		defer func() { _ = response.Body.Close() }()
		index = response.Header.Get("X-Nomad-Index")
		return errors.Annotate(json.NewDecoder(response.Body).Decode(answer), response.Status)
	}
	// Each query blocks until there is news.
	awaitRunning := func(count int) error {
		index = "0"
		return await(ctx, 0, func() (bool, error) {
			var job struct {
				Summary map[string]struct{ Running, Failed int }
			}
			err := call("GET", "job/"+args[1]+"/summary?index="+index, "", &job)
			if job.Summary["g"].Failed > 0 {
				err = errors.New("a task of Nomad's failed")
			}
			return job.Summary["g"].Running == count, err
		})
	}
	began := time.Now()
	switch args[0] {
	case "ready":
		err = await(ctx, 10*time.Millisecond, func() (bool, error) {
			var nodes []struct{ Status string }
			return call("GET", "nodes", "", &nodes) == nil && len(nodes) > 0 && nodes[0].Status == "ready", nil
		})
	case "run":
		count, _ := strconv.Atoi(args[2])
		if err := call("POST", "jobs", fmt.Sprintf(nomadJob, args[1], count), &struct{}{}); err != nil {
			return err
		}
		err = awaitRunning(count)
	case "stop":
		if err := call("DELETE", "job/"+args[1], "", &struct{}{}); err != nil {
			return err
		}
		err = awaitRunning(0)
	}
	fmt.Println(began.UnixNano(), time.Now().UnixNano())
	return err
}
