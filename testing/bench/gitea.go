package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/testing/parts"
)

// A forgeBench is a running controller that has the token of a real Gitea, and an image with its runner.
type forgeBench struct {
	*installation
	gitea *parts.Gitea

	// runner is the runner's program on this host, and registrationToken is what that registers with.
	runner            string
	registrationToken string
}

// onGitea gives a measurement a forgeBench.
func onGitea(measure func(context.Context, *forgeBench) (comparison, error)) measurement {
	return inInstallation(func(ctx context.Context, in *installation) (comparison, error) {
		b, err := startForgeBench(ctx, in)
		if err != nil {
			return comparison{}, err
		}
		defer b.close(ctx)
		return measure(ctx, b)
	})
}

func startForgeBench(ctx context.Context, in *installation) (*forgeBench, error) {
	if err := need("oci", "root", "busybox", "gitea"); err != nil {
		return nil, err
	}
	gitea, err := parts.StartGitea(ctx, in.path("gitea"))
	if err != nil {
		return nil, err
	}
	b := &forgeBench{installation: in, gitea: gitea}
	if err := b.prepare(ctx); err != nil {
		gitea.Stop()
		return nil, err
	}
	return b, nil
}

func (b *forgeBench) prepare(ctx context.Context) (err error) {
	if b.runner, err = parts.GiteaRunner(); err != nil {
		return err
	}
	var answer struct {
		Token string `json:"token"`
	}
	path := "orgs/" + parts.GiteaOrganisation + "/actions/runners/registration-token"
	if err := b.gitea.Call(ctx, http.MethodPost, path, nil, &answer); err != nil {
		return err
	}
	b.registrationToken = answer.Token

	if err := parts.WriteGiteaRunnerImage(ctx, b.path("runner.tar")); err != nil {
		return err
	}
	if err := b.up(ctx, "--no-executor"); err != nil {
		return err
	}
	store := b.command(ctx, b.program, "credential", "set", "forge")
	store.Stdin = strings.NewReader("FORGE_TOKEN=" + b.gitea.Token)
	if output, err := store.CombinedOutput(); err != nil {
		return errors.Annotatef(err, "cannot store the token: %s", output)
	}
	return b.croft(ctx, "credential", "grant", "forge", "default")
}

// close removes the pools while Gitea can still hear of that, and then stops it.
func (b *forgeBench) close(ctx context.Context) {
	_ = b.croft(ctx, "down", "--destroy", "--force", "--yes")
	b.gitea.Stop()
}

// runnerPool takes a pool's name, which is also its label, its max, and the URL of its organisation.
const runnerPool = `
  %s:
    base: docker-archive:runner.tar
    scale: {max: %d}
    forge: {type: gitea, url: %q, credential: forge}
    env: {MARKS: /marks}
    volumes: {/marks: {scope: pool}}`

func (b *forgeBench) applyRunnerPool(ctx context.Context, name string, most int) error {
	return b.applyFleet(ctx, "pools:"+fmt.Sprintf(runnerPool, name, most, b.gitea.URL+"/"+parts.GiteaOrganisation))
}

// startBareRunner registers a runner on this host, and starts it with its default settings. Its jobs have its
// own directory, which is new, in $MARKS.
func (b *forgeBench) startBareRunner(ctx context.Context, label string, flags ...string) (*exec.Cmd, error) {
	dir, err := os.MkdirTemp(b.dir, "runner-")
	if err != nil {
		return nil, errors.Trace(err)
	}
	register := []string{
		"register", "--no-interactive", "--instance", b.gitea.URL, "--token", b.registrationToken, "--labels", label + ":host",
	}
	if err := b.runIn(ctx, dir, b.runner, append(register, flags...)...); err != nil {
		return nil, err
	}
	// The runner's cache would be served on an address of this host's that is not loopback.
	if err := os.WriteFile(dir+"/config.yaml", []byte("cache: {enabled: false}"), 0o600); err != nil {
		return nil, errors.Trace(err)
	}
	daemon := b.command(ctx, b.runner, "daemon", "--config", "config.yaml")
	daemon.Dir = dir
	daemon.Env = append([]string{"MARKS=" + dir}, daemon.Env...)
	return daemon, errors.Trace(daemon.Start())
}
