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

func newBackup(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Back a running controller up",
		Long: `Back a running controller up, as it is at one moment. FILE may be -, or an earlier backup,
which only a whole one replaces. It has the keys too, so whoever has it has every secret.`,
		Example: "  croft controller backup croft.backup", Args: takes(1, 1),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			path := args[0]
			if path == "-" && output.IsTerminal(s.out) {
				return usagef("a backup is not for a terminal; name a file, or redirect it")
			}
			if path == "-" {
				return s.download(ctx, s.out)
			}
			if err := replaceable(path); err != nil {
				return errors.Annotatef(err, "cannot write %s", path)
			}
			file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
			if err != nil {
				return errors.Errorf("cannot write %s: %v", path, errors.Unwrap(err))
			}
			defer func() { _ = file.Cleanup() }()
			if err := s.download(ctx, file); err != nil {
				return err
			}
			if err := file.CloseAtomicallyReplace(); err != nil {
				return errors.Annotatef(err, "cannot write %s", path)
			}
			if err := durable.SyncDir(filepath.Dir(path)); err != nil {
				return errors.Annotatef(err, "cannot write %s", path)
			}
			s.notef("Wrote %s. It has the controller's keys: keep it as you would them.", path)
			return nil
		}),
	}
}

// replaceable refuses a path that has anything but an earlier backup, or an empty file.
func replaceable(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil //nolint:nilerr // it is not there, or writing it says what is wrong
	case !info.Mode().IsRegular():
		return errors.New("it is not a file; for a pipe, give -")
	case info.Size() > 0 && !controller.IsBackup(path):
		return errors.New("it exists, and is no backup; remove it, or name another")
	}
	return nil
}

func (s *session) download(ctx context.Context, to io.Writer) error {
	stream, err := s.client.Backup(ctx, &croftv1.BackupRequest{})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for stream.Receive() {
		if _, err := to.Write(stream.Msg().GetData()); err != nil {
			return errors.Annotate(err, "cannot write the backup")
		}
	}
	return stream.Err()
}

func newRestore(s *session) *cobra.Command {
	var flag databaseFlag
	command := &cobra.Command{
		Use: "restore FILE", Short: "Restore a backup into an empty home",
		Long: `Restore a backup into an empty home: on SQLite, or with --database into an empty
PostgreSQL database. FILE may be -. Every model is paused, since the clouds have
moved on. Stop the controller that was backed up before you resume any.`,
		Example: `  croft controller restore croft.backup
  croft controller restore croft.backup --database postgres://croft@db.example.com/croft`,
		Args: takes(1, 1),
		RunE: s.local(func(ctx context.Context, args []string) error {
			database, err := flag.resolve()
			if err != nil {
				return err
			}
			backup := s.in
			if args[0] != "-" {
				if backup, err = os.Open(args[0]); err != nil {
					return errors.Errorf("cannot read %s: %v", args[0], errors.Unwrap(err))
				}
				defer func() { _ = backup.Close() }()
			}
			if err := s.home.ControllerDir().Restore(ctx, backup, database); err != nil {
				return errors.Annotatef(err, "cannot restore %s", inputName(args[0]))
			}
			s.notef("Restored, with every model paused. Start the controller with: croft up")
			s.notef("Stop the original, and all that shared its database. Then, for each model, see what differs with: croft harvest; and go on with: croft model resume")
			s.notef("If this is only a rehearsal, resume nothing: end it with croft down, and delete the home.")
			return nil
		}),
	}
	flag.add(command)
	return command
}
