package commands

import (
	"context"
	"strings"

	"github.com/juju/errors"
	"github.com/pkg/sftp"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/relay"
	"github.com/croftworks/croft/cmd/internal/transfer"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/remote"
)

// copyCommand is croft cp.
type copyCommand struct {
	*session

	user string
}

func newCopyCommand(s *session) *cobra.Command {
	c := &copyCommand{session: s}
	command := &cobra.Command{
		Use:   "cp SOURCE DESTINATION",
		Short: "Copy a file or a directory to or from a machine",
		Long: `Copy a file, or a directory with all that is in it, as the pool's user. One of the two
paths is MACHINE:PATH, and begins in the user's home unless it is absolute.
If DESTINATION is a directory, the copy goes into it.`,
		Example: `  croft cp notes.txt box:
  croft cp box:project/dist .`,
		Args: exactArgs(2),
		RunE: s.withController(c.run),
	}
	addUserFlag(command, &c.user)
	command.Flags().BoolP("recursive", "r", false, "has no effect, since a directory is always copied whole")
	return command
}

// A location is one argument of croft cp. Its machine is empty for a path on this computer.
type location struct{ machine, path string }

// parseLocation takes what comes before a colon for a machine only if it could be one. So ./a:b is a file here.
func parseLocation(arg string) location {
	name, path, hasColon := strings.Cut(arg, ":")
	name = strings.TrimSuffix(name, remote.HostSuffix)
	if !hasColon || machine.CheckReference(name) != nil {
		return location{path: arg}
	}

	if path == "" || path == "~" {
		path = "."
	}
	if inHome, isInHome := strings.CutPrefix(path, "~/"); isInHome {
		path = "./" + inHome
	}
	return location{machine: name, path: path}
}

func (c *copyCommand) run(ctx context.Context, args []string) error {
	source := parseLocation(args[0])
	destination := parseLocation(args[1])
	isUpload := destination.machine != ""
	if isUpload == (source.machine != "") {
		return usageErrorf("one path must be on this computer, and the other must be MACHINE:PATH")
	}

	tunnel, err := relay.OpenTunnel(ctx, c.client, c.modelName(), source.machine+destination.machine, c.user)
	if err != nil {
		return err
	}
	defer func() { _ = tunnel.Close() }()
	client, err := tunnel.LogIn()
	if err != nil {
		return err
	}
	files, err := sftp.NewClient(client, sftp.UseConcurrentWrites(true))
	if err != nil {
		return tunnel.Explain(errors.Annotate(err, "cannot reach the machine's files; does it have the user?"))
	}

	copier := transfer.Copier{From: transfer.Local{}, To: transfer.Remote{Client: files}, Warn: c.warn}
	if !isUpload {
		copier.From, copier.To = copier.To, copier.From
	}
	return tunnel.Explain(copier.Copy(source.path, destination.path))
}
