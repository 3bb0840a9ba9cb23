// Provider is a croft with one more type of cloud, "shed". An instance is a directory on
// this host, in which its user data has run. So the type also serves for containers.
//
//	CGO_ENABLED=0 go build -o croft .
//	./croft up
//	./croft cloud add garden --type shed
//	./croft model add garden --cloud garden
//	./croft machine add shed -m garden --wait
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/croftworks/croft/cmd"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

func main() { cmd.Main(provider{}) }

type provider struct{}

func (provider) Describe() environs.Description {
	return environs.Description{Type: "shed", Containers: true, Local: true}
}

func (provider) Open(params environs.OpenParams) (environs.Environ, error) {
	return broker{dir: params.Dir}, nil
}

// A broker keeps each instance in the directory ID, and its tags in ID.json.
type broker struct{ dir string }

func (b broker) path(id instance.ID) string { return filepath.Join(b.dir, filepath.Base(string(id))) }

func (broker) SetConfig(environs.Config) error { return nil }

func (b broker) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	made := instance.Instance{ID: instance.ID("shed-" + params.Token), Tags: params.Tags}
	// The tags come first, so that a list finds whatever a crash leaves.
	if err := b.writeTags(made); err != nil {
		return instance.Instance{}, &environs.Error{NothingCreated: true, Err: err}
	}
	boot := exec.CommandContext(ctx, "sh")
	boot.Stdin = strings.NewReader(params.Agent.UserData())
	boot.Env = []string{"PATH=" + os.Getenv("PATH"), "CROFT_AGENT_DIR=" + b.path(made.ID)}
	return made, run(boot)
}

func (b broker) writeTags(in instance.Instance) error {
	tags, err := json.Marshal(in.Tags)
	if err = errors.Join(err, os.MkdirAll(b.dir, 0o700), os.WriteFile(b.path(in.ID)+".new", tags, 0o600)); err != nil {
		return err
	}
	return os.Rename(b.path(in.ID)+".new", b.path(in.ID)+".json")
}

func (b broker) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	for _, id := range ids {
		dir := b.path(id)
		if _, err := os.Stat(filepath.Join(dir, launch.AgentFile)); err == nil {
			if err := run(exec.CommandContext(ctx, filepath.Join(dir, "croft"), "agent", "uninstall", "--dir", dir)); err != nil {
				return err
			}
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := os.RemoveAll(dir + ".json"); err != nil {
			return err
		}
	}
	return nil
}

func (b broker) Instances(context.Context) (all []instance.Instance, err error) {
	names, _ := fs.Glob(os.DirFS(b.dir), "*.json") // the pattern is well formed
	for _, name := range names {
		in := instance.Instance{ID: instance.ID(strings.TrimSuffix(name, ".json"))}
		tags, err := os.ReadFile(filepath.Join(b.dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // it has just been destroyed
		}
		if err = errors.Join(err, json.Unmarshal(tags, &in.Tags)); err != nil {
			return nil, err
		}
		all = append(all, in)
	}
	return all, nil
}

func run(command *exec.Cmd) error {
	if said, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}
