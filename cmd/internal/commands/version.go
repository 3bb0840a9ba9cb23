package commands

import (
	"runtime"

	"github.com/spf13/cobra"
)

// version is that of the client, the controller and the agents alike.
const version = "0.1.0"

func newVersion(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "version", Short: "Print the version of this program", Example: "  croft version", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return s.print(map[string]string{"version": version, "os": runtime.GOOS, "arch": runtime.GOARCH},
				func() { s.linef("croft %s %s/%s", version, runtime.GOOS, runtime.GOARCH) })
		},
	})
}
