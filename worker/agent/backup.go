package agent

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/state"
)

// A backup is a tar file with gzip, of these files of a controller's directory. Its database is
// SQLite whatever the controller's is, and has the version of the format.
var backupFiles = []string{keyFile, caFile, nameFile, networkFile, databaseFile}

const snapshotPrefix = "snapshot-"

func (c *Controller) backup(ctx context.Context, out io.Writer) error {
	scratch, err := os.MkdirTemp(string(c.config.Dir), snapshotPrefix)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := c.state.Snapshot(ctx, ControllerDir(scratch).path(databaseFile)); err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is one that it has
	archive := tar.NewWriter(zipped)
	for _, name := range backupFiles {
		from := c.config.Dir
		if name == databaseFile {
			from = ControllerDir(scratch)
		}
		if err := addFile(archive, from.path(name)); err != nil {
			return errors.Trace(err)
		}
	}
	if err := archive.Close(); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(zipped.Close())
}

// IsBackup reports whether a file begins as a backup does.
func IsBackup(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	zipped, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	header, err := tar.NewReader(zipped).Next()
	return err == nil && header.Name == backupFiles[0]
}

func addFile(archive *tar.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: info.Name(), Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()})
	}
	if err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}

// dropSnapshots removes those of backups that the controller's end cut short.
func (d ControllerDir) dropSnapshots() {
	names, _ := fs.Glob(os.DirFS(string(d)), snapshotPrefix+"*") // the pattern is well formed
	for _, name := range names {
		_ = os.RemoveAll(d.path(name))
	}
}

// Restore makes a controller of a backup, in a directory that has none. With a database
// it fills that, which must be empty. If it fails, it leaves at most empty tables there.
func (d ControllerDir) Restore(ctx context.Context, backup io.Reader, database Database) error {
	return d.populate(func(stage ControllerDir) error {
		if err := stage.unpack(backup); err != nil {
			if _, ours := errors.AsType[*fs.PathError](err); ours {
				return err
			}
			return errors.Annotate(err, "it is damaged, or no backup of Croft's")
		}
		id, err := stage.identify(ctx, "")
		if err != nil {
			return err
		}
		st, err := state.Open(ctx, state.Config{
			Location: id.location, Key: id.key, Self: peer.Controller{Name: id.name},
		})
		if err != nil {
			return errors.Annotate(errors.Cause(err), "cannot open the database in it")
		}
		if err := revive(ctx, st, database); err != nil {
			_ = st.Close()
			return err
		}
		if err := st.Close(); err != nil {
			return err
		}
		if database == "" {
			return nil
		}
		if err := durable.WriteFile(stage.path(postgresFile), []byte(string(database)+"\n")); err != nil {
			return err
		}
		return errors.Trace(os.Remove(stage.path(databaseFile)))
	})
}

// revive readies the database of a backup, and copies it to PostgreSQL if it is to go there.
func revive(ctx context.Context, st *state.State, database Database) error {
	if err := st.Revive(ctx); err != nil {
		return err
	}
	if database == "" {
		return nil
	}
	return st.CopyTo(ctx, database)
}

func (d ControllerDir) unpack(backup io.Reader) error {
	zipped, err := gzip.NewReader(backup)
	if err != nil {
		return err
	}
	archive, wanted := tar.NewReader(zipped), slices.Clone(backupFiles)
	for len(wanted) > 0 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return errors.Errorf("it lacks the file %s", wanted[0])
		}
		if err != nil {
			return err
		}
		// A later version may add files. Its database then says that it is too new.
		if i := slices.Index(wanted, header.Name); i >= 0 {
			if wanted, err = slices.Delete(wanted, i, i+1), writeNew(d.path(header.Name), archive); err != nil {
				return err
			}
		}
	}
	// The checksum is at the end.
	if _, err := io.Copy(io.Discard, zipped); err != nil {
		return err
	}
	return durable.SyncDir(string(d))
}

func writeNew(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.Sync()
}
