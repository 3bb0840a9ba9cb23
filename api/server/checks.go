package server

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/cloudcall"
)

// The checks here ask a provider about what a user wants, before it is recorded.

const (
	// cloudPatience is how long a check waits for a list of instances, and
	// zonesPatience for the zones, without which it can do.
	cloudPatience = time.Minute
	zonesPatience = 3 * time.Second

	consolePatience = 10 * time.Second
)

// open returns an environ for a look at a model's cloud. It starts nothing.
func (s *Server) open(cloud inventory.Cloud, secrets model.Secrets, m inventory.Model) (environs.Environ, error) {
	provider, err := s.config.Providers.Cloud(cloud.Type)
	if err != nil {
		return nil, err
	}
	environ, err := provider.Open(environs.OpenParams{
		Config: environs.Config{Settings: cloud.Settings, Secrets: secrets, Model: m.Config},
		Owner:  provision.OwnerTags(s.config.State.ControllerUUID(), m.UUID, machine.CloudOwner),
		Dir:    provider.Describe().Dir(s.config.InstancesDir), AgentBinary: s.config.Binaries.Path, Logger: s.config.Logger,
	})
	if err != nil {
		return nil, invalid(errors.New(launch.Scrub(err.Error(), secrets.Values()...)))
	}
	return environ, nil
}

// look opens a cloud with its own credential.
func (s *Server) look(ctx context.Context, cloud inventory.Cloud, m inventory.Model) (environs.Environ, model.Secrets, error) {
	secrets, err := s.config.State.Secrets(ctx, cloud.Credential)
	if err != nil {
		return nil, nil, err
	}
	environ, err := s.open(cloud, secrets, m)
	return environ, secrets, err
}

// checkCloud refuses a cloud that its provider would, and returns the names of
// its fixed settings.
func (s *Server) checkCloud(ctx context.Context, cloud inventory.Cloud) (fixed []string, err error) {
	provider, err := s.config.Providers.Cloud(cloud.Type)
	if err != nil {
		return nil, err
	}
	description := provider.Describe()
	if err := checkSettings(description, cloud.Settings); err != nil {
		return nil, invalid(err)
	}
	for _, setting := range description.Settings {
		if program := cloud.Settings[setting.Name]; setting.Refers == environs.Program && program != "" {
			if _, err := exec.LookPath(program); err != nil {
				return nil, invalid(errors.Errorf("the controller cannot run %s=%s: %v", setting.Name, program, errors.Unwrap(err)))
			}
		}
	}
	_, _, err = s.look(ctx, cloud, inventory.Model{Config: config.Default()})
	return fixedSettings(description), err
}

func (s *Server) checkNewCloud(ctx context.Context, cloud inventory.Cloud) (fixed []string, err error) {
	if fixed, err = s.checkCloud(ctx, cloud); err != nil {
		return nil, err
	}
	return fixed, s.verify(ctx, cloud)
}

// verify has the cloud itself try the settings and the credential, if it can.
func (s *Server) verify(ctx context.Context, cloud inventory.Cloud) error {
	environ, secrets, err := s.look(ctx, cloud, inventory.Model{Config: config.Default()})
	verifier, ok := environ.(environs.Verifier)
	if !ok {
		return err
	}
	if _, err := ask(ctx, cloudPatience, func(ctx context.Context) (struct{}, error) { return struct{}{}, verifier.Verify(ctx) }); err != nil {
		return invalid(errors.Errorf("cloud %q does not work: %s", cloud.Name, launch.Scrub(err.Error(), secrets.Values()...)))
	}
	return nil
}

// console returns the last lines of an instance's console, if its cloud has them.
func (s *Server) console(ctx context.Context, r *croftv1.GetMachineRequest, m inventory.Model, id instance.ID) ([]string, error) {
	const lastLines = 20
	cloud, err := s.config.State.Cloud(ctx, m.Cloud)
	if err != nil {
		return nil, err
	}
	if s.elsewhere(cloud.Controller) {
		response, err := forward(ctx, s, cloud.Controller, peerClient.GetMachine, r)
		if err != nil {
			return []string{"cannot read the console: " + err.Error()}, nil //nolint:nilerr // the rest of the machine can be shown
		}
		return response.GetConsole(), nil
	}
	environ, secrets, err := s.look(ctx, cloud, m)
	reader, ok := environ.(environs.ConsoleReader)
	var output string
	if ok {
		output, err = ask(ctx, consolePatience, func(ctx context.Context) (string, error) { return reader.Console(ctx, id) })
	}
	if err != nil {
		output = "cannot read the console: " + err.Error()
	}
	var lines []string
	for line := range strings.Lines(text.Mask(launch.WithoutUserData(output), secrets.Values()...)) {
		if line = text.Line(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines[max(0, len(lines)-lastLines):], nil
}

// ask makes one call to a cloud, which may panic or never return.
func ask[T any](ctx context.Context, patience time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return cloudcall.Do(ctx, call)
}

// A specChecker checks what is asked of the machines of one cloud.
type specChecker struct {
	server  *Server
	cloud   inventory.Cloud
	environ environs.Environ
}

func (s *Server) newSpecChecker(ctx context.Context, cloud inventory.Cloud, m inventory.Model) (specChecker, error) {
	environ, _, err := s.look(ctx, cloud, m)
	return specChecker{server: s, cloud: cloud, environ: environ}, err
}

// check refuses what the cloud could never start. Zone is that of the placement.
func (c specChecker) check(ctx context.Context, spec machine.Spec, zone string) error {
	provider, err := c.server.config.Providers.Cloud(c.cloud.Type)
	if err != nil {
		return err
	}
	if err := checkOverrides(provider.Describe(), spec.Settings); err != nil {
		return invalid(err)
	}
	if checker, ok := c.environ.(environs.Checker); ok {
		if err := checker.Check(spec); err != nil {
			return invalid(errors.Annotatef(err, "cloud %q", c.cloud.Name))
		}
	}
	if err := c.server.checkAgent(spec.Constraints.Arch); err != nil {
		return err
	}
	wanted := spec.Constraints.Zones
	if zone != "" {
		wanted = append([]string{zone}, wanted...)
	}
	if c.server.elsewhere(c.cloud.Controller) {
		return nil // its provisioner knows the zones
	}
	var zones []string
	if broker, ok := c.environ.(environs.Zoned); ok && len(wanted) > 0 {
		if zones, err = ask(ctx, zonesPatience, broker.Zones); err != nil {
			return nil //nolint:nilerr // the provisioner asks again, and status shows what it hears
		}
	}
	for _, zone := range wanted {
		if !slices.Contains(zones, zone) {
			return invalid(errors.Errorf("cloud %q has no zone %q; %s", c.cloud.Name, zone, text.Suggest(zone, zones)))
		}
	}
	return nil
}

// checkContainers refuses containers that no host could start. An empty type is
// the model's default, which was checked when it was set.
func (s *Server) checkContainers(kind machine.ContainerType, spec machine.Spec, m inventory.Model) error {
	if kind == "" {
		kind = m.Config.DefaultContainerType
	}
	provider, err := s.config.Providers.Container(kind)
	if err != nil {
		return err
	}
	if err := checkOverrides(provider.Describe(), spec.Settings); err != nil {
		return invalid(err)
	}
	if len(spec.Constraints.Zones) > 0 {
		return invalid(errors.Errorf("containers of type %s have no zones: they are where their host is", kind))
	}
	environ, err := s.open(inventory.Cloud{Type: model.CloudType(kind)}, nil, m)
	if checker, ok := environ.(environs.Checker); ok {
		// The architecture is that of the host, which may not be this one's.
		spec.Constraints.Arch = ""
		return invalid(errors.Annotatef(checker.Check(spec), "containers of type %s", kind))
	}
	return err
}
