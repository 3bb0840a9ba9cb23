package server

import (
	"context"
	"os/exec"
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
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/cloudcall"
)

// The checks here ask a provider about what a user wants, before it is recorded.

const (
	// cloudPatience is how long a check waits for a list of instances.
	cloudPatience = time.Minute

	consolePatience = 10 * time.Second
)

// open returns an environ for a look at a model's cloud. It starts nothing.
func (s *Server) open(cloud inventory.Cloud, secrets model.Secrets, plainKeys []string, m inventory.Model) (environs.Environ, error) {
	provider, err := s.config.Providers.Cloud(cloud.Type)
	if err != nil {
		return nil, err
	}
	environ, err := provider.Open(environs.OpenParams{
		Config: environs.Config{Settings: cloud.Settings, Secrets: secrets, PlainKeys: plainKeys, Model: m.Config},
		Owner:  provision.OwnerTags(s.config.State.ControllerUUID(), m.UUID, machine.CloudOwner),
		Dir:    provider.Describe().Dir(s.config.InstancesDir), AgentBinary: s.config.Binaries.Path, Logger: s.config.Logger,
	})
	if err != nil {
		masked, _ := secrets.Split(plainKeys)
		return nil, invalid(errors.New(launch.Scrub(err.Error(), masked...)))
	}
	return environ, nil
}

// plainKeys returns the marks of a cloud's credential. If they cannot be read, more is masked than need be.
func (s *Server) plainKeys(ctx context.Context, cloud inventory.Cloud) []string {
	if cloud.Credential == "" {
		return nil
	}
	keys, _ := s.config.State.PlainKeys(ctx, cloud.Credential)
	return keys
}

// toMask returns those values of a credential that must not show in what its cloud says.
func (s *Server) toMask(ctx context.Context, cloud inventory.Cloud, secrets model.Secrets) []string {
	values, _ := secrets.Split(s.plainKeys(ctx, cloud))
	return values
}

// look opens a cloud with its own credential.
func (s *Server) look(ctx context.Context, cloud inventory.Cloud, m inventory.Model) (environs.Environ, model.Secrets, error) {
	secrets, err := s.config.State.Secrets(ctx, cloud.Credential)
	if err != nil {
		return nil, nil, err
	}
	environ, err := s.open(cloud, secrets, s.plainKeys(ctx, cloud), m)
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
		return invalid(errors.Errorf("cloud %q does not work: %s", cloud.Name, launch.Scrub(err.Error(), s.toMask(ctx, cloud, secrets)...)))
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
	lines := launch.ScrubLines(output, s.toMask(ctx, cloud, secrets)...)
	return lines[max(0, len(lines)-lastLines):], nil
}

// ask makes one call to a cloud, which may panic or never return.
func ask[T any](ctx context.Context, patience time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return cloudcall.Do(ctx, call)
}
