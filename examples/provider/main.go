// Provider is a croft with one more type of cloud, "shed". An instance of that type is a
// directory on this host, in which the instance's user data has run. The type needs nothing but a
// host, so it also serves as a container type.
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

// provider is the type of cloud "shed".
type provider struct{}

// Describe implements environs.Provider.
func (provider) Describe() environs.Description {
	return environs.Description{Type: "shed", Containers: true, Local: true}
}

// Open implements environs.Provider.
func (provider) Open(params environs.OpenParams) (environs.Environ, error) {
	return broker{dir: params.Dir}, nil
}

// A broker keeps each instance in the directory ID, and the instance's tags in the file ID.json.
// The tags are written first and removed last, so a list finds whatever a crash leaves.
type broker struct {
	dir string
}

func (b broker) instanceDir(id instance.ID) string {
	// Base keeps an id from naming a path outside the broker's directory.
	return filepath.Join(b.dir, filepath.Base(string(id)))
}

func (b broker) tagsFile(id instance.ID) string { return b.instanceDir(id) + ".json" }

// SetConfig implements environs.Environ. The type has no settings.
func (broker) SetConfig(environs.Config) error { return nil }

// StartInstance implements environs.InstanceBroker.
func (b broker) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	id := instance.ID("shed-" + params.Token)
	if err := b.writeTags(id, params.Tags); err != nil {
		return instance.Instance{}, &environs.Error{NothingCreated: true, Err: err}
	}

	// The user data is a shell script, which installs and starts the agent in CROFT_AGENT_DIR.
	install := exec.CommandContext(ctx, "sh")
	install.Stdin = strings.NewReader(params.Agent.UserData())
	install.Env = []string{"PATH=" + os.Getenv("PATH"), "CROFT_AGENT_DIR=" + b.instanceDir(id)}
	if err := run(install); err != nil {
		return instance.Instance{}, err
	}
	return instance.Instance{ID: id, Tags: params.Tags}, nil
}

// writeTags puts the file in place with a rename, so that a list never reads half of it.
func (b broker) writeTags(id instance.ID, tags instance.Tags) error {
	data, err := json.Marshal(tags)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	temporary := b.instanceDir(id) + ".new"
	if err := os.WriteFile(temporary, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temporary, b.tagsFile(id))
}

// DestroyInstances implements environs.InstanceBroker.
func (b broker) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	for _, id := range ids {
		if err := b.destroy(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (b broker) destroy(ctx context.Context, id instance.ID) error {
	dir := b.instanceDir(id)
	// Without the agent's file, the instance is already gone or its agent was never installed.
	if _, err := os.Stat(filepath.Join(dir, launch.AgentFile)); err == nil {
		uninstall := exec.CommandContext(ctx, filepath.Join(dir, "croft"), "agent", "uninstall", "--dir", dir)
		if err := run(uninstall); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.RemoveAll(b.tagsFile(id))
}

// Instances implements environs.InstanceBroker.
func (b broker) Instances(context.Context) ([]instance.Instance, error) {
	names, err := fs.Glob(os.DirFS(b.dir), "*.json")
	if err != nil {
		return nil, err
	}

	var all []instance.Instance
	for _, name := range names {
		id := instance.ID(strings.TrimSuffix(name, ".json"))
		data, err := os.ReadFile(b.tagsFile(id))
		if errors.Is(err, fs.ErrNotExist) {
			// The instance has just been destroyed.
			continue
		}
		if err != nil {
			return nil, err
		}
		var tags instance.Tags
		if err := json.Unmarshal(data, &tags); err != nil {
			return nil, err
		}
		all = append(all, instance.Instance{ID: id, Tags: tags})
	}
	return all, nil
}

// run runs a command. If the command fails, the error has its output.
func run(command *exec.Cmd) error {
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
