//go:build !linux

package local

import "errors"

func punchHole(string, int64) error { return errors.ErrUnsupported }
