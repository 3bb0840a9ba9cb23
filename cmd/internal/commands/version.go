package commands

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/worker/agent/binaries"
)

var version = binaries.Version()

func newVersion(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "version", Short: "Print the version of this program", Example: "  croft version", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return s.print(map[string]string{"version": version, "os": runtime.GOOS, "arch": runtime.GOARCH},
				func() { s.linef("croft %s %s/%s", version, runtime.GOOS, runtime.GOARCH) })
		},
	})
}
