package controller

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"io"
	"os"

	"github.com/juju/errors"
)

// backupFiles are the files of a controller's directory that a backup has, in their order. A backup
// is a tar file, compressed with gzip. Its database is SQLite even if the controller's is
// PostgreSQL, and the version of that database is the version of the backup's format.
var backupFiles = []string{keyFile, caFile, nameFile, networkFile, sqliteFile}

// writeBackup writes a backup of the running controller.
func (c *Controller) writeBackup(ctx context.Context, out io.Writer) error {
	scratch, err := c.config.Dir.newScratchDir()
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = os.RemoveAll(string(scratch)) }()
	snapshotPath := scratch.path(sqliteFile)
	if err := c.state.Snapshot(ctx, snapshotPath); err != nil {
		return err
	}

	var paths []string
	for _, name := range backupFiles {
		if name == sqliteFile {
			paths = append(paths, snapshotPath)
		} else {
			paths = append(paths, c.config.Dir.path(name))
		}
	}
	return errors.Trace(writeArchive(out, paths))
}

// writeArchive writes a compressed tar file that has the files under their base names.
func writeArchive(out io.Writer, paths []string) error {
	compressed, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	for _, path := range paths {
		if err := addToArchive(archive, path); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return compressed.Close()
}

func addToArchive(archive *tar.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}

	header := &tar.Header{Name: info.Name(), Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

// IsBackup reports whether a file begins as a backup does.
func IsBackup(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	decompressed, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	first, err := tar.NewReader(decompressed).Next()
	return err == nil && first.Name == backupFiles[0]
}
