//go:build !linux

package terraform

import "os"

func allocate(file *os.File, size int64) error {
	_, err := file.Write(make([]byte, size))
	return err
}
