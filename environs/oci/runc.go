package oci

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
)

func findRunc() (string, error) {
	if goruntime.GOOS != "linux" {
		return "", errors.New("runc runs only on Linux")
	}
	// Debian keeps it in sbin, which is not on the PATH of most users.
	for _, name := range []string{"runc", "/usr/local/sbin/runc", "/usr/sbin/runc"} {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("runc is not installed")
}

func (r *runtime) Boot(ctx context.Context, in *local.Instance, console *os.File) error {
	if _, err := findRunc(); err != nil {
		return &environs.Error{Kind: environs.Permanent, Err: errors.Errorf("%v on the host; install it, or use the type process", err)}
	}
	supervise := []string{agentPath, "agent", "supervise", "--dir", launch.AgentDir}
	limited := in.Constraints.Cores != 0 || in.Constraints.Mem != 0
	group := chooseCgroup(in.ID, r.user)
	err := r.run(ctx, *in, console, group, supervise, true)
	if err != nil && group != (cgroup{}) && r.user != realRoot && ctx.Err() == nil {
		// Whether a cgroup that was delegated really works only shows in trying.
		if err = r.Halt(ctx, *in); err == nil {
			group = cgroup{}
			err = r.run(ctx, *in, console, group, supervise, true)
		}
	}
	n := r.networkOf(*in)
	if err == nil && n.bridged() {
		// The agent does nothing until it has reached the controller, so it can wait for this.
		in.Addresses, err = n.attach(ctx, *in)
	}
	var notes []string
	if limited && group == (cgroup{}) {
		notes = append(notes, "cores and mem cannot be enforced: no cgroup is delegated to this user")
	}
	if cores := goruntime.NumCPU(); in.Constraints.Cores > cores {
		notes = append(notes, "the host has only "+text.Count(cores, "core"))
	}
	if in.Constraints.RootDisk != 0 {
		notes = append(notes, "root-disk cannot be enforced: the instance shares the host's disk")
	}
	if n.bridged() && !canMasquerade() {
		notes = append(notes, "it reaches only its host and the bridge: iptables is not installed")
	}
	in.Note = strings.Join(notes, "; ")
	return err
}

func (r *runtime) run(ctx context.Context, in local.Instance, console *os.File, group cgroup, args []string, detach bool) error {
	if err := r.writeBundle(ctx, in, group, args); err != nil {
		return errors.Annotate(err, "cannot write the bundle")
	}
	if err := group.create(r.user); err != nil {
		return errors.Annotate(err, "cannot create the cgroup")
	}
	// Without --no-new-keyring, a user runs out of keyrings at 200 containers.
	flags := []string{"run", "--no-new-keyring", "--bundle", in.Dir}
	if group.systemd {
		flags = append([]string{"--systemd-cgroup"}, flags...)
	}
	if detach {
		flags = append(flags, "--detach", "--pid-file", pidPath(in))
	}
	runc, err := runcCommand(ctx, in, append(flags, string(in.ID))...)
	if err != nil {
		return err
	}
	// A file, because the container inherits it, and a pipe would stay open.
	runc.Stdout, runc.Stderr = console, console
	if err := runc.Run(); err != nil {
		return errors.Errorf("runc failed (%v): %s", err, runcMessage(in.LastWords()))
	}
	return nil
}

// runcMessage takes the message out of a line of runc's log.
func runcMessage(line string) string {
	if _, message, ok := strings.Cut(line, ` msg="`); ok {
		return strings.ReplaceAll(strings.TrimSuffix(message, `"`), `\"`, `"`)
	}
	return line
}

func pidPath(in local.Instance) string { return filepath.Join(runcRoot(in), "pid") }

// runcRoot is where runc keeps its state. Each instance has its own, so what a
// killed runc left goes with the instance.
func runcRoot(in local.Instance) string {
	return filepath.Join(in.Dir, "runc")
}

func runcCommand(ctx context.Context, in local.Instance, args ...string) (*exec.Cmd, error) {
	path, err := findRunc()
	if err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, path, append([]string{"--root", runcRoot(in)}, args...)...), nil
}

func (r *runtime) Halt(ctx context.Context, in local.Instance) error {
	if _, err := os.Stat(filepath.Join(runcRoot(in), string(in.ID), "state.json")); err == nil {
		runc, err := runcCommand(ctx, in, "delete", "--force", string(in.ID))
		if err != nil {
			return err
		}
		if said, err := runc.CombinedOutput(); err != nil {
			return errors.Errorf("runc failed (%v): %s", err, runcMessage(text.Line(string(said))))
		}
	}
	if n := r.networkOf(in); n.bridged() {
		if err := n.detach(ctx, in); err != nil {
			return err
		}
	}
	// A runc that was killed in the middle of a start leaves these behind.
	if err := removeCgroup(ctx, in.ID); err != nil {
		return err
	}
	if err := os.RemoveAll(runcRoot(in)); err != nil {
		return errors.Trace(err)
	}
	return r.removeRoot(in)
}

// Purge has nothing to do: the machine's containers ended with its namespaces.
func (*runtime) Purge(context.Context, local.Instance) error { return nil }
