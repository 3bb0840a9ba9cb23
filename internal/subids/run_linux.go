package subids

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/system"
)

// Run runs a command as the root of a new user namespace that has the range.
func (r Range) Run(ctx context.Context, input []byte, args ...string) error {
	// A program has the rights of root only if it starts after the namespace has got its ids. So a shell
	// waits for a first line of input.
	command := exec.CommandContext(ctx, "/bin/sh", slices.Concat([]string{"-c", `read -r go && exec "$@"`, "sh"}, args)...)
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER}
	var output bytes.Buffer
	command.Stdout = &output
	command.Stderr = &output
	stdin, err := command.StdinPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := command.Start(); err != nil {
		return errors.Annotate(err, "cannot make a user namespace")
	}

	mapErr := r.mapInto(ctx, command.Process.Pid)
	if mapErr == nil {
		_, _ = stdin.Write(append([]byte("\n"), input...)) // A command that does not read it all says why.
	}
	_ = stdin.Close()
	waitErr := command.Wait()

	if mapErr != nil {
		return mapErr
	}
	if waitErr != nil {
		return errors.Errorf("%s failed in a user namespace (%v): %s", args[0], waitErr, text.Line(output.String()))
	}
	return nil
}

// mapInto gives the user namespace of a process its ids. Only two programs of the host may do that.
func (r Range) mapInto(ctx context.Context, pid int) error {
	mapping := func(own, first int) []string {
		return []string{strconv.Itoa(pid), "0", strconv.Itoa(own), "1", "1", strconv.Itoa(first), strconv.Itoa(Count)}
	}
	if err := system.Run(ctx, "newuidmap", mapping(os.Geteuid(), r.UID)...); err != nil {
		return err
	}
	return system.Run(ctx, "newgidmap", mapping(os.Getegid(), r.GID)...)
}

func setCapabilities(path string, attribute []byte) error {
	err := syscall.Setxattr(path, "security.capability", attribute, 0)
	if errors.Is(err, syscall.ENOTSUP) || errors.Is(err, syscall.EINVAL) {
		return nil // The file system has no attributes, or this one is malformed. The program runs without it.
	}
	return os.NewSyscallError("setxattr", err)
}
