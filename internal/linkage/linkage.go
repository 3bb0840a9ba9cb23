// Package linkage tells whether a program needs the libraries of the host that built it.
package linkage

import (
	"debug/elf"
	"io"
	"strings"
)

// NotStatic says what is wrong with such a croft, and how to mend it.
const NotStatic = "this croft is not static, so it is an agent only for machines that have this host's C library; " +
	"install a release, or build it with CGO_ENABLED=0"

// Loader returns the path of the dynamic loader that a Linux program asks for, or "" if it is static.
func Loader(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return "" // it is for another system, whose libraries every host has
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, _ := io.ReadAll(segment.Open())
			return strings.TrimRight(string(path), "\x00")
		}
	}
	return ""
}
