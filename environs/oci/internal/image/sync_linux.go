package image

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncFileSystem flushes the whole file system that holds dir to disk, so that no power cut leaves
// an image with empty files. That is much quicker than flushing each of an image's files.
func syncFileSystem(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return unix.Syncfs(int(file.Fd()))
}
