// Croft-agent is the part of croft that runs on machines: the commands "croft agent" and "croft
// version". A controller hands it out in place of its own program, which is three times as large.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/croftworks/croft/cmd/internal/agentcommands"
	"github.com/croftworks/croft/cmd/internal/containertypes"
	"github.com/croftworks/croft/environs/oci"
)

func main() {
	ctx, stopCatchingSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal only cancels ctx. A second is not caught, and so ends the process at once.
	context.AfterFunc(ctx, stopCatchingSignals)

	config := agentcommands.Config{Providers: containertypes.All(), ProbeOCI: oci.Probe}
	os.Exit(agentcommands.Run(ctx, config, os.Args[1:]))
}
