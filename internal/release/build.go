package release

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/mod/module"

	"github.com/croftworks/croft/internal/linkage"
)

// A Build says what a program was built from, and for which platform.
type Build struct {
	Version string `json:"version"`

	// Commit is empty if it is not known. Modified says that the checkout had further changes.
	Commit   string `json:"commit"`
	Modified bool   `json:"modified"`

	OS   string `json:"os"`
	Arch string `json:"arch"`

	// Static says that the program needs no C library, and so can be the agent of any machine.
	Static bool `json:"static"`
}

// ThisBuild describes the running program.
func ThisBuild() Build {
	// A program that cannot be found has no known loader, and so counts as static.
	executable, _ := os.Executable()
	build := Build{
		Version: Version(),
		OS:      runtime.GOOS,
		Arch:    runtime.GOARCH,
		Static:  linkage.Loader(executable) == "",
	}
	recorded, ok := debug.ReadBuildInfo()
	if !ok {
		return build
	}

	// A build from a module proxy has no checkout, but its version may end in the commit.
	build.Commit, _ = module.PseudoVersionRev(recorded.Main.Version)
	for _, setting := range recorded.Settings {
		switch setting.Key {
		case "vcs.revision":
			build.Commit = setting.Value
		case "vcs.modified":
			build.Modified = setting.Value == "true"
		}
	}
	return build
}

// String returns the line that croft version prints.
func (b Build) String() string {
	line := fmt.Sprintf("croft %s %s/%s, commit %.12s", b.Version, b.OS, b.Arch, cmp.Or(b.Commit, "unknown"))
	if b.Modified {
		line += " with changes"
	}
	if !b.Static {
		line += ", not static"
	}
	return line
}
