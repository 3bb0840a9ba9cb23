// Package linkage tells whether a program is linked dynamically. Such a program runs only where
// the libraries that it was built against are installed.
package linkage

import (
	"debug/elf"
	"io"
	"strings"
)

// NotStatic is the message for a dynamically linked croft that cannot run on a machine. It says
// what is wrong, and how to mend it.
const NotStatic = "this croft is not static, so it is an agent only for machines that have this host's C library; " +
	"install a release, or build it with CGO_ENABLED=0"

// Loader returns the path of the dynamic loader that a Linux program asks for. It returns "" for a
// static program, and for a file that cannot be read as a Linux program.
func Loader(programPath string) string {
	file, err := elf.Open(programPath)
	if err != nil {
		// A program for another system, such as macOS, needs only libraries that all its hosts
		// have.
		return ""
	}
	defer func() { _ = file.Close() }()

	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			// The segment holds the loader's path as a C string.
			path, _ := io.ReadAll(segment.Open())
			return strings.TrimRight(string(path), "\x00")
		}
	}
	return ""
}
