package controller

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

// Restore makes a controller from a backup, in a directory that has none. If a PostgreSQL database
// is given, which must be empty, the data goes there. A restore that fails leaves nothing in the
// directory, and at most empty tables in that database.
func (d Dir) Restore(ctx context.Context, backup io.Reader, postgres Database) error {
	return d.populate(func(staging Dir) error {
		err := staging.unpackBackup(backup)
		if errors.HasType[*fs.PathError](err) {
			// The fault is with this host's disk, and not with the backup.
			return err
		}
		if err != nil {
			return errors.Annotate(err, "it is damaged, or no backup of Croft's")
		}

		if err := staging.restoreDatabase(ctx, postgres); err != nil {
			return err
		}
		if postgres == "" {
			return nil
		}
		if err := staging.rememberDatabase(postgres); err != nil {
			return err
		}
		return errors.Trace(os.Remove(staging.path(sqliteFile)))
	})
}

// restoreDatabase marks the unpacked database as restored, and copies it to postgres, if given.
func (d Dir) restoreDatabase(ctx context.Context, postgres Database) error {
	id, err := d.loadIdentity(ctx, "")
	if err != nil {
		return err
	}
	st, err := state.Open(ctx, state.Config{
		Location: id.location,
		Key:      id.key,
		Self:     peer.Controller{Name: id.name},
	})
	if err != nil {
		// The cause alone leaves out the path of the staging directory, which the user never sees.
		return errors.Annotate(errors.Cause(err), "cannot open the database in it")
	}

	if err := prepareAndCopy(ctx, st, postgres); err != nil {
		_ = st.Close()
		return err
	}
	return st.Close()
}

func prepareAndCopy(ctx context.Context, st *state.State, postgres Database) error {
	if err := st.PrepareRestored(ctx); err != nil {
		return err
	}
	if postgres == "" {
		return nil
	}
	return st.CopyTo(ctx, postgres)
}

// unpackBackup writes each of backupFiles into the directory, and checks the backup's checksum.
func (d Dir) unpackBackup(backup io.Reader) error {
	decompressed, err := gzip.NewReader(backup)
	if err != nil {
		return err
	}
	archive := tar.NewReader(decompressed)

	missing := slices.Clone(backupFiles)
	for len(missing) > 0 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return errors.Errorf("it lacks the file %s", missing[0])
		}
		if err != nil {
			return err
		}
		i := slices.Index(missing, header.Name)
		if i < 0 {
			// A later version may add files. Its database then says that it is too new.
			continue
		}
		if err := writeNewFile(d.path(header.Name), archive); err != nil {
			return err
		}
		missing = slices.Delete(missing, i, i+1)
	}

	// gzip checks its checksum only when it reaches the end.
	if _, err := io.Copy(io.Discard, decompressed); err != nil {
		return err
	}
	return durable.Sync(string(d))
}

// writeNewFile writes a private file that must not exist yet, and has it on disk when it returns.
func writeNewFile(path string, content io.Reader) error {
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
