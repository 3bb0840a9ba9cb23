package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatCouldNameAMachineIsTakenForOne(t *testing.T) {
	for typed, want := range map[string]location{
		"box:":             {machine: "box", path: "."},
		"box.croft:~/file": {machine: "box", path: "./file"},
		"3/oci/0:/etc":     {machine: "3/oci/0", path: "/etc"},
		"./a:b":            {path: "./a:b"},
		"file":             {path: "file"},
	} {
		assert.Equal(t, want, parseLocation(typed), typed)
	}
}
