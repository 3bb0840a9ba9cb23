package commands

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/term"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

// undoPatience is how long an enlistment that failed gets to clean up.
const undoPatience = time.Minute

// enlist makes an existing host a machine, and returns its id.
func (s *session) enlist(ctx context.Context, host enlist.Host) (id string, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot enlist %s", host)
	survey, err := s.ssh(ctx, host, enlist.Survey())
	if err != nil {
		return "", err
	}
	facts, err := enlist.ParseFacts(survey)
	if err == nil {
		err = facts.Taken()
	}
	var password string
	if err == nil && !facts.Root {
		password, err = s.askSudoPassword(host)
	}
	if err != nil {
		return "", err
	}
	added, err := s.client.EnlistMachine(ctx, &croftv1.EnlistMachineRequest{
		Model: s.model(), RequestId: rand.Text(), Host: host.String(), Os: facts.Platform.OS, Arch: facts.Platform.Arch,
	})
	if err != nil {
		return "", err
	}
	tags := instance.Tags(added.GetTags())
	if _, err = s.ssh(ctx, host, enlist.Install(tags, added.GetUserData(), password)); err == nil {
		return added.GetMachine(), nil
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoPatience)
	defer cancel()
	_, left := s.ssh(ctx, host, enlist.Uninstall(tags.Token(), password))
	if _, undoErr := s.client.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: s.model(), Machines: []string{added.GetMachine()}, Force: true}); undoErr != nil {
		return "", errors.Errorf("%v; drop its record with: croft machine remove %s%s", err, added.GetMachine(), s.inModel())
	}
	if left == nil {
		_, left = s.client.ForgetInstances(ctx, &croftv1.ForgetInstancesRequest{Model: s.model(), Instances: []string{host.Place()}})
	}
	if left != nil {
		return "", errors.Errorf("%v; part of the agent may be left, see: croft harvest%s", err, s.inModel())
	}
	return "", err
}

func (s *session) askSudoPassword(host enlist.Host) (string, error) {
	if !s.canAsk() {
		return "", errors.New("the user is not root, and sudo needs a password or is missing; log in as root, or run this on a terminal")
	}
	_, _ = fmt.Fprintf(s.err, "Password for sudo on %s: ", host)
	password, err := term.ReadPassword(int(s.in.Fd()))
	s.notef("")
	return string(password), errors.Trace(err)
}

// ssh runs a script through the user's own ssh, with its config, keys and known hosts.
func (s *session) ssh(ctx context.Context, host enlist.Host, script string) (string, error) {
	args := []string{"-T", "-o", "ConnectTimeout=30", "-o", "RemoteCommand=none"}
	if host.User != "" {
		args = append(args, "-l", host.User)
	}
	if host.Port != "" {
		args = append(args, "-p", host.Port)
	}
	if !s.canAsk() {
		args = append(args, "-o", "BatchMode=yes")
	}
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, "ssh", append(args, "--", host.Name, enlist.Shell)...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(script), &stdout, &stderr
	command.WaitDelay = time.Second // a master connection that it starts may keep its output open
	err := command.Run()
	switch said := stderr.String(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("ssh is not installed")
	case strings.Contains(said, "Host key verification failed"):
		return "", errors.Errorf("its host key is unknown, or has changed; log in with ssh once, and check it")
	case strings.TrimSpace(said) == "":
		return "", errors.Annotate(err, "ssh failed")
	default:
		return "", errors.New(launch.Scrub(enlist.LastLines(said)))
	}
}
