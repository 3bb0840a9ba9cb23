package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/internal/lockfile"
)

// manyIDsModule makes 200 resources.
var manyIDsModule = strings.Replace(fiveIDsModule, "= 5", "= 200", 1)

// clientSleeps is how long the engines sleep in one remote plan and one remote apply: half a second after each
// upload, and a second before each of the three phases. No server can make the two commands faster than that.
const clientSleeps = 4 * time.Second

const cloudBlock = `
terraform {
  cloud {
    hostname     = %q
    organization = "default"
    workspaces { name = %q }
  }
}
`

// upForPlainEngine starts the controller, and lets the engine's later commands use it. It returns its address.
func (in *engineInstallation) upForPlainEngine(ctx context.Context) (string, error) {
	if err := in.upAndWarm(ctx, in.engine); err != nil {
		return "", err
	}
	login, err := in.adminLogin()
	if err != nil {
		return "", err
	}
	address := login.Addresses[0]
	in.env = append(in.env,
		"SSL_CERT_FILE="+in.path("home", "controller", "ca.crt"),
		"TF_TOKEN_"+strings.ReplaceAll(address, ".", "_")+"="+login.Encode())
	return address, nil
}

// newCheckout returns a directory in which a module has been initialized.
func (in *engineInstallation) newCheckout(ctx context.Context, source string) (string, error) {
	dir, err := in.writeModule(source)
	if err != nil {
		return "", err
	}
	return dir, in.runIn(ctx, dir, in.engine, "init", "-input=false")
}

// newConnectedCheckout is newCheckout for a module whose state is in a new stack.
func (in *engineInstallation) newConnectedCheckout(ctx context.Context, source, address string, execution stack.Execution) (string, error) {
	in.stacks++
	name := fmt.Sprint("s", in.stacks)
	if err := in.croft(ctx, "stack", "add", name, "--execution", execution.String()); err != nil {
		return "", err
	}
	return in.newCheckout(ctx, source+fmt.Sprintf(cloudBlock, address, name))
}

// timeCommands returns how long the engine takes for some commands, one after the other.
func (in *engineInstallation) timeCommands(ctx context.Context, dir string, commands ...[]string) (time.Duration, error) {
	return timeOf(func() error {
		for _, args := range commands {
			if err := in.runIn(ctx, dir, in.engine, args...); err != nil {
				return err
			}
		}
		return nil
	})
}

// A plainEngineBenchmark compares some commands against Croft with the same on a local state.
type plainEngineBenchmark struct {
	execution stack.Execution
	commands  [][]string

	// floor is added to the time on a local state.
	floor time.Duration
}

var (
	remoteRuns = plainEngineBenchmark{execution: stack.Remote, commands: [][]string{{"plan"}, {"apply", "-auto-approve"}}, floor: clientSleeps}
	localApply = plainEngineBenchmark{execution: stack.Local, commands: [][]string{{"apply", "-auto-approve"}}}
)

func (b plainEngineBenchmark) measure(ctx context.Context, in *engineInstallation) (comparison, error) {
	const rounds = 3
	address, err := in.upForPlainEngine(ctx)
	if err != nil {
		return comparison{}, err
	}
	return medianOfRounds(rounds, func() (comparison, error) {
		connected, err := in.newConnectedCheckout(ctx, manyIDsModule, address, b.execution)
		if err != nil {
			return comparison{}, err
		}
		bare, err := in.newCheckout(ctx, manyIDsModule)
		if err != nil {
			return comparison{}, err
		}

		measured, err := in.timeCommands(ctx, connected, b.commands...)
		if err != nil {
			return comparison{}, err
		}
		baseline, err := in.timeCommands(ctx, bare, b.commands...)
		return comparison{measured: measured, baseline: baseline + b.floor}, err
	})
}

// largeState returns a state of 6,000 resources, each with 10 KB that do not compress.
func largeState(serial int) []byte {
	const instance = `{"index_key": %d, "schema_version": 0, "attributes": {"id": "%[1]d", "input": {"value": %q, "type": "string"}}}`
	instances := make([]string, 6000)
	for i := range instances {
		random := make([]byte, 7440)
		_, _ = rand.Read(random) // It never fails.
		instances[i] = fmt.Sprintf(instance, i, base64.StdEncoding.EncodeToString(random))
	}
	return fmt.Appendf(nil, `{"version": 4, "terraform_version": "1.6.0", "serial": %d, "lineage": "large", "resources": [{
		"mode": "managed", "type": "terraform_data", "name": "a", "provider": "provider[\"terraform.io/builtin/terraform\"]",
		"instances": [%s]}]}`, serial, strings.Join(instances, ","))
}

func benchmarkLargeState(ctx context.Context) ([]row, error) {
	var measured row
	_, err := withEngine("tofu", func(ctx context.Context, in *engineInstallation) (comparison, error) {
		var err error
		measured, err = measureLargeState(ctx, in)
		return comparison{}, err
	})(ctx)
	return []row{measured}, err
}

// measureLargeState reads the controller's peak memory after three pushes and pulls. Each later push replaces a large state.
func measureLargeState(ctx context.Context, in *engineInstallation) (row, error) {
	address, err := in.upForPlainEngine(ctx)
	if err != nil {
		return row{}, err
	}
	dir, err := in.newConnectedCheckout(ctx, "", address, stack.Local)
	if err != nil {
		return row{}, err
	}
	pid, err := lockfile.Holder(in.path("home", "controller", "lock"))
	if err != nil {
		return row{}, err
	}

	// An engine gives its first push to an empty stack a new lineage, and would refuse the later ones.
	const first = `{"version": 4, "terraform_version": "1.6.0", "lineage": "large"}`
	if err := os.WriteFile(in.path("first.json"), []byte(first), 0o600); err != nil {
		return row{}, errors.Trace(err)
	}
	if err := in.croft(ctx, "stack", "state", "push", fmt.Sprint("s", in.stacks), "first.json"); err != nil {
		return row{}, err
	}

	before := process(pid).residentMemory()
	var file []byte
	for round := range 3 {
		file = largeState(10 * (round + 1))
		if err := os.WriteFile(filepath.Join(dir, "large.json"), file, 0o600); err != nil {
			return row{}, errors.Trace(err)
		}
		if _, err := in.timeCommands(ctx, dir, []string{"state", "push", "large.json"}, []string{"state", "pull"}); err != nil {
			return row{}, err
		}
	}
	rise := process(pid).peakResidentMemory() - before
	return ratioRow("engines: the controller's memory for state push and pull", 3, size(rise), size(len(file)), "the state"), nil
}
