package commands

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"github.com/croftworks/croft/internal/linkage"
	"github.com/croftworks/croft/worker/controller/binaries"
)

var version = binaries.Version()

// A build is what this program was made from.
type build struct {
	Version string `json:"version"`

	// Commit is empty if it was not built from a checkout, and Modified is set if that had changes.
	Commit   string `json:"commit"`
	Modified bool   `json:"modified"`

	OS     string `json:"os"`
	Arch   string `json:"arch"`
	Static bool   `json:"static"`
}

func thisBuild() build {
	executable, _ := os.Executable() // without it, nothing says that it is not static
	b := build{Version: version, OS: runtime.GOOS, Arch: runtime.GOARCH, Static: linkage.Loader(executable) == ""}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	b.Commit, _ = module.PseudoVersionRev(info.Main.Version) // that is all that a module proxy says
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Commit = setting.Value
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
	return b
}

func (b build) String() string {
	line := fmt.Sprintf("croft %s %s/%s, commit %.12s", b.Version, b.OS, b.Arch, cmp.Or(b.Commit, "unknown"))
	if b.Modified {
		line += " with changes"
	}
	if !b.Static {
		line += ", not static"
	}
	return line
}

func newVersion(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "version", Short: "Print the version of this program, and its commit", Example: "  croft version", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			b := thisBuild()
			return s.print(b, func() { s.linef("%s", b) })
		},
	})
}
