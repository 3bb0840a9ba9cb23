package commands

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/worker/controller"
)

func newBackupCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Back a running controller up",
		Long: `Back a running controller up, as it is at one moment. FILE may be -, or an earlier backup,
which only a whole one replaces. It has the keys too, so whoever has it has every secret.`,
		Example: "  croft controller backup croft.backup",
		Args:    exactArgs(1),
		RunE:    s.withController(s.backUp),
	}
}

func (s *session) backUp(ctx context.Context, args []string) error {
	path := args[0]
	if path != stdioPath {
		return s.backUpToFile(ctx, path)
	}
	if output.IsTerminal(s.stdout) {
		return usageErrorf("a backup is not for a terminal; name a file, or redirect it")
	}
	return s.downloadBackup(ctx, s.stdout)
}

// backUpToFile downloads a backup beside path, and renames it only when it is whole.
func (s *session) backUpToFile(ctx context.Context, path string) error {
	if err := checkBackupMayReplace(path); err != nil {
		return errors.Annotatef(err, "cannot write %s", path)
	}
	dir := filepath.Dir(path)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return cannotWrite(path, err)
	}
	defer func() { _ = file.Cleanup() }()

	if err := s.downloadBackup(ctx, file); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return errors.Annotatef(err, "cannot write %s", path)
	}
	if err := durable.Sync(dir); err != nil {
		return errors.Annotatef(err, "cannot write %s", path)
	}
	s.notef("Wrote %s. It has the controller's keys: keep it as you would them.", path)
	return nil
}

// checkBackupMayReplace refuses a path that has anything but an earlier backup or an empty file.
func checkBackupMayReplace(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // Either nothing is there, or writing will say what is wrong.
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a file; for a pipe, give -")
	}
	if info.Size() > 0 && !controller.IsBackup(path) {
		return errors.New("it exists, and is no backup; remove it, or name another")
	}
	return nil
}

func (s *session) downloadBackup(ctx context.Context, destination io.Writer) error {
	stream, err := s.client.Backup(ctx, &croftv1.BackupRequest{})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()

	for stream.Receive() {
		if _, err := destination.Write(stream.Msg().GetData()); err != nil {
			return errors.Annotate(err, "cannot write the backup")
		}
	}
	return stream.Err()
}

// restoreCommand is croft controller restore.
type restoreCommand struct {
	*session
	databaseURL string
}

func newRestoreCommand(s *session) *cobra.Command {
	c := &restoreCommand{session: s}
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup into an empty home",
		Long: `Restore a backup into an empty home: on SQLite, or with --database into an empty
PostgreSQL database. FILE may be -. Every model is paused, since the clouds have
moved on. Stop the controller that was backed up before you resume any.`,
		Example: `  croft controller restore croft.backup
  croft controller restore croft.backup --database postgres://croft@db.example.com/croft`,
		Args: exactArgs(1),
		RunE: s.withHome(c.run),
	}
	addDatabaseFlag(command, &c.databaseURL)
	return command
}

func (c *restoreCommand) run(ctx context.Context, args []string) error {
	database, err := takeDatabase(c.databaseURL)
	if err != nil {
		return err
	}

	path := args[0]
	backup := c.stdin
	if path != stdioPath {
		backup, err = os.Open(path)
		if err != nil {
			return cannotRead(path, err)
		}
		defer func() { _ = backup.Close() }()
	}
	if err := c.home.ControllerDir().Restore(ctx, backup, database); err != nil {
		return errors.Annotatef(err, "cannot restore %s", inputName(path))
	}

	c.notef("Restored, with every model paused. Start the controller with: croft up")
	c.notef("Stop the original, and all that shared its database. Then, for each model, " +
		"see what differs with: croft harvest; and go on with: croft model resume")
	c.notef("If this is only a rehearsal, resume nothing: end it with croft down, and delete the home.")
	return nil
}
