package image

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncAll has all below dir on disk, so that no power cut leaves an image with empty files.
func syncAll(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return unix.Syncfs(int(file.Fd()))
}
