package oci

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/subids"
	"github.com/croftworks/croft/internal/system"
)

// findRunc returns the absolute path of the host's runc.
func findRunc() (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("runc runs only on Linux")
	}
	return system.FindProgram("runc")
}

// runcStateDir is where runc keeps its state. Each instance has its own, so whatever a killed runc
// has left there is removed with the instance.
func runcStateDir(inst local.Instance) string { return filepath.Join(inst.Dir, "runc") }

// pidFile is where runc writes the host's id for the container's first process.
func pidFile(inst local.Instance) string { return filepath.Join(runcStateDir(inst), "pid") }

// containerPID returns the host's id for the first process of a container that has just been started.
func containerPID(inst local.Instance) (int, error) {
	content, err := os.ReadFile(pidFile(inst))
	if err != nil {
		return 0, errors.Trace(err)
	}
	return strconv.Atoi(strings.TrimSpace(string(content)))
}

// Boot implements local.Runtime.
func (r *runcRuntime) Boot(ctx context.Context, inst *local.Instance, console *os.File) error {
	if _, err := findRunc(); err != nil {
		cause := errors.Errorf("%v on the host; install it, or use the type process", err)
		return &environs.Error{Kind: environs.Permanent, Err: cause}
	}
	group, err := r.startSupervisor(ctx, *inst, console)
	if err != nil {
		return err
	}
	notes := enforcementWith(group, hasDisk(*inst)).shortfalls(inst.Constraints, local.MeasureHost(inst.Dir), ownProcessLimit())
	if r.privilege == realRoot && inst.Base != local.HostBase && !hasOwnIDs(*inst) {
		notes = append(notes, "it shares its user ids with other machines: "+
			"a new machine gets its own where Linux 5.19 and the home's file system have id-mapped mounts")
	}
	if _, hasIDs := subids.Own(); r.privilege == rootless && hasIDs && !pathExists(subordinateIDsFile(*inst)) {
		notes = append(notes, "root is its only user: a new machine gets the ids of /etc/subuid where the package uidmap works")
	}

	made, err := r.connect(ctx, *inst, console)
	if err != nil {
		return err
	}
	inst.Addresses = made.addresses
	inst.Note = text.Clauses(append(notes, made.shortfall)...)
	return nil
}

// startSupervisor starts the container with the agent's supervisor as its first process. It returns
// the cgroup that the container has got.
func (r *runcRuntime) startSupervisor(ctx context.Context, inst local.Instance, console *os.File) (cgroup, error) {
	options := runOptions{
		command: []string{agentPath, "agent", "supervise", "--dir", launch.AgentDir},
		console: console,
		cgroup:  chooseCgroup(inst.ID, r.privilege),
		detach:  true,
	}
	err := r.runContainer(ctx, inst, options)
	if err == nil {
		return options.cgroup, nil
	}

	// Only a start shows whether a cgroup that was delegated to this user really works. In case the
	// cgroup is to blame, the container is started once more without one.
	cgroupMayBeToBlame := options.cgroup != noCgroup && r.privilege != realRoot
	if !cgroupMayBeToBlame || ctx.Err() != nil {
		return noCgroup, err
	}
	if err := r.Halt(ctx, inst); err != nil {
		return noCgroup, err
	}
	options.cgroup = noCgroup
	return noCgroup, r.runContainer(ctx, inst, options)
}

// runOptions say how runContainer runs a container.
type runOptions struct {
	command []string
	cgroup  cgroup

	// console gets the output of runc and of the container. It must be a file: a detached container
	// inherits it, so the wait for the end of a pipe would never end.
	console *os.File

	// detach makes runContainer return once the container has started, and not when it ends.
	detach bool
}

// runContainer writes the container's bundle, and has runc run it.
func (r *runcRuntime) runContainer(ctx context.Context, inst local.Instance, options runOptions) error {
	ids, err := r.idsOf(inst)
	if err != nil {
		return err
	}
	// If this fails, the mounts stay until the container is halted.
	defer func() { _ = unmountFromHost(inst) }()
	if err := mountOnHost(ctx, inst, ids); err != nil {
		return err
	}

	if err := r.writeBundle(ctx, inst, ids, options); err != nil {
		return errors.Annotate(err, "cannot write the bundle")
	}
	if err := options.cgroup.delegate(ids); err != nil {
		return errors.Annotate(err, "cannot create the cgroup")
	}

	runc, err := runcCommand(ctx, inst, runArguments(inst, options)...)
	if err != nil {
		return err
	}
	runc.Stdout = options.console
	runc.Stderr = options.console
	if err := runc.Run(); err != nil {
		return runcError(err, inst.LastConsoleLine())
	}
	return nil
}

func runArguments(inst local.Instance, options runOptions) []string {
	var args []string
	if options.cgroup.isViaSystemd() {
		args = append(args, "--systemd-cgroup")
	}
	// Without --no-new-keyring, a user runs out of kernel keyrings at 200 containers.
	args = append(args, "run", "--no-new-keyring", "--bundle", inst.Dir)
	if options.detach {
		args = append(args, "--detach", "--pid-file", pidFile(inst))
	}
	return append(args, string(inst.ID))
}

// runcCommand returns a command of runc that uses the instance's own state directory.
func runcCommand(ctx context.Context, inst local.Instance, args ...string) (*exec.Cmd, error) {
	path, err := findRunc()
	if err != nil {
		return nil, err
	}
	args = append([]string{"--root", runcStateDir(inst)}, args...)
	return exec.CommandContext(ctx, path, args...), nil
}

// runcError words a failure of runc. If the output is a line of runc's log, such as
// `time="..." level=error msg="no such file"`, only its message is kept.
func runcError(exitErr error, output string) error {
	if _, message, isLogLine := strings.Cut(output, ` msg="`); isLogLine {
		message = strings.TrimSuffix(message, `"`)
		output = strings.ReplaceAll(message, `\"`, `"`)
	}
	return errors.Errorf("runc failed (%v): %s", exitErr, output)
}

// Halt implements local.Runtime.
func (r *runcRuntime) Halt(ctx context.Context, inst local.Instance) error {
	if err := deleteContainer(ctx, inst); err != nil {
		return err
	}
	if err := disconnect(ctx, inst); err != nil {
		return err
	}

	// A start that was cut short leaves its mounts, its cgroup and runc's state behind.
	if err := unmountFromHost(inst); err != nil {
		return err
	}
	if err := removeCgroup(ctx, inst.ID); err != nil {
		return err
	}
	if err := os.RemoveAll(runcStateDir(inst)); err != nil {
		return errors.Trace(err)
	}
	return r.removeRoot(inst)
}

// deleteContainer has runc kill and forget the container, if runc has a record of it.
func deleteContainer(ctx context.Context, inst local.Instance) error {
	// A power cut can leave the record empty, and runc then refuses every command. No process is left either.
	record, _ := os.ReadFile(filepath.Join(runcStateDir(inst), string(inst.ID), "state.json"))
	if !json.Valid(record) {
		return nil
	}
	runc, err := runcCommand(ctx, inst, "delete", "--force", string(inst.ID))
	if err != nil {
		return err
	}
	output, err := runc.CombinedOutput()
	if err != nil {
		return runcError(err, text.Line(string(output)))
	}
	return nil
}

// Release implements local.Runtime. A machine's containers have ended with its PID namespace.
func (*runcRuntime) Release(_ context.Context, inst local.Instance) error {
	releaseOwnIDs(inst)
	return nil
}
