// Package system finds and runs the host's own programs. It is not offered to other programs.
package system

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// usualDirs are searched after PATH, which lacks sbin for most users, and may be short in a service.
var usualDirs = []string{"/usr/local/sbin", "/usr/sbin", "/sbin", "/usr/bin", "/bin"}

// FindProgram returns the absolute path of a program.
func FindProgram(name string) (string, error) {
	candidates := []string{name}
	for _, dir := range usualDirs {
		candidates = append(candidates, filepath.Join(dir, name))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.Errorf("%s is not installed", name)
}

// Run runs a program to its end. If that fails, the error has what the program has printed.
func Run(ctx context.Context, name string, args ...string) error {
	path, err := FindProgram(name)
	if err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, path, args...).CombinedOutput(); err != nil {
		return errors.Errorf("%s failed (%v): %s", name, err, text.Line(string(output)))
	}
	return nil
}
