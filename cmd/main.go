// Package cmd is the croft program: its client, its controller agent and its
// machine agent. It is the only package that knows the list of cloud types.
package cmd

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/croftworks/croft/cmd/internal/commands"
	"github.com/croftworks/croft/cmd/internal/containertypes"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/ec2"
	"github.com/croftworks/croft/environs/oci"
	"github.com/croftworks/croft/environs/plugin"
	"github.com/croftworks/croft/environs/ssh"
	"github.com/croftworks/croft/environs/terraform"
)

// Main runs croft with the process's arguments, and exits. Extra are further types
// of cloud; one with the name of a built-in type takes its place. The program that
// calls Main is also the agent of its machines, so they have those types too.
func Main(extra ...environs.Provider) {
	ctx, stopCatchingSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal only cancels ctx. A second is not caught, and so ends the process at once.
	context.AfterFunc(ctx, stopCatchingSignals)

	otherTypes := []environs.Provider{plugin.Provider{}, ec2.Provider{}, ssh.Provider{}, terraform.Provider{}}
	config := commands.Config{
		// The first provider of a type is the one that is used.
		Providers:   slices.Concat(extra, containertypes.All(), otherTypes),
		ProbeOCI:    oci.Probe,
		DiagnoseOCI: oci.Diagnose,
	}
	os.Exit(commands.Run(ctx, config, os.Args[1:]))
}
