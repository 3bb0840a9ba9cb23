package preflight

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/linkage"
)

const (
	consoleTimeout = 10 * time.Second

	// consoleLines is how many of the last lines of a console are shown.
	consoleLines = 20
)

// Diagnose returns the reason why an existing cloud does not work, or nil if it does.
func (c *Checker) Diagnose(ctx context.Context, cloud inventory.Cloud) error {
	if err := c.CheckNewCloud(ctx, cloud); err != nil {
		return err
	}

	// Instances can be listed only for a model, so the first on the cloud stands for all.
	models, err := c.State.Models(ctx)
	if err != nil {
		return err
	}
	first := slices.IndexFunc(models, func(m inventory.Model) bool { return m.Cloud == cloud.Name })
	if first < 0 {
		return nil
	}
	opened, err := c.open(ctx, cloud, models[first])
	if err != nil {
		return err
	}
	if _, err := opened.listInstances(ctx); err != nil {
		return errors.Errorf("cannot list its instances: %s", opened.scrub(err))
	}
	return nil
}

// Warnings say what could keep the agents on a cloud from joining, even though the cloud works.
func (c *Checker) Warnings(cloud inventory.Cloud) []string {
	provider, err := c.Providers.Cloud(cloud.Type)
	if err != nil {
		return nil
	}
	cloudType := provider.Describe()
	var warnings []string

	addresses := c.AgentAddresses()
	machinesAreRemote := cloudType.Remote != nil && cloudType.Remote(cloud.Settings)
	if machinesAreRemote && allAreLoopback(addresses) {
		warnings = append(warnings, fmt.Sprintf("its machines are told to dial %s, which no other host can; "+
			"before you add any, restart the controller with other addresses, "+
			"as in: croft down && croft up --listen 0.0.0.0:17170 --advertise HOST", text.Join(addresses)))
	}
	if !cloudType.Local && !c.Binaries.Static() {
		warnings = append(warnings, linkage.NotStatic)
	}
	return warnings
}

func allAreLoopback(addresses []string) bool {
	for _, address := range addresses {
		host, _, _ := net.SplitHostPort(address)
		if !transport.IsLoopback(host) {
			return false
		}
	}
	return true
}

// Console returns the last lines of an instance's console, without the cloud's secrets. A cloud
// that has no consoles gives no lines. If the console cannot be read, the lines say why.
func (c *Checker) Console(ctx context.Context, cloud inventory.Cloud, m inventory.Model, id instance.ID) []string {
	opened, err := c.open(ctx, cloud, m)
	if err != nil {
		return opened.lastLines(ConsoleFailure(err))
	}
	reader, hasConsoles := opened.environ.(environs.ConsoleReader)
	if !hasConsoles {
		return nil
	}
	output, err := callCloud(ctx, consoleTimeout, func(ctx context.Context) (string, error) {
		return reader.Console(ctx, id)
	})
	if err != nil {
		return opened.lastLines(ConsoleFailure(err))
	}
	return opened.lastLines(output)
}

// ConsoleFailure returns what users are shown in the place of a console that cannot be read.
func ConsoleFailure(err error) string {
	return "cannot read the console: " + err.Error()
}

func (o openCloud) lastLines(output string) []string {
	lines := launch.ScrubLines(output, o.secretValues...)
	return lines[max(0, len(lines)-consoleLines):]
}
