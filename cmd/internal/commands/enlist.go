package commands

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

// enlistUndoTimeout is how long an enlistment that has failed gets to clean up.
const enlistUndoTimeout = time.Minute

// enlistHost makes a host that already exists into a machine, and returns the machine's id. It
// inspects the host, has the controller record the machine, and installs the agent over SSH.
func (s *session) enlistHost(ctx context.Context, host enlist.Host) (string, error) {
	facts, err := s.inspectHost(ctx, host)
	if err != nil {
		return "", err
	}
	sudoPassword := ""
	if !facts.Root {
		sudoPassword, err = s.askSudoPassword(host)
		if err != nil {
			return "", err
		}
	}

	recorded, err := s.client.EnlistMachine(ctx, &croftv1.EnlistMachineRequest{
		RequestId: rand.Text(),
		Model:     s.modelName(),
		Host:      host.String(),
		Os:        facts.Platform.OS,
		Arch:      facts.Platform.Arch,
	})
	if err != nil {
		return "", err
	}

	tags := instance.Tags(recorded.GetTags())
	_, installErr := s.runOverSSH(ctx, host, enlist.Install(tags, recorded.GetUserData(), sudoPassword))
	if installErr == nil {
		return recorded.GetMachine(), nil
	}
	uninstallScript := enlist.Uninstall(tags.Token(), sudoPassword)
	if advice := s.undoEnlistment(ctx, host, recorded.GetMachine(), uninstallScript); advice != "" {
		return "", errors.Errorf("%v; %s", installErr, advice)
	}
	return "", installErr
}

// inspectHost finds out what a host is. It fails if the host already has an agent.
func (s *session) inspectHost(ctx context.Context, host enlist.Host) (enlist.Facts, error) {
	report, err := s.runOverSSH(ctx, host, enlist.FactsScript())
	if err != nil {
		return enlist.Facts{}, err
	}
	facts, err := enlist.ParseFacts(report)
	if err != nil {
		return enlist.Facts{}, err
	}
	if err := facts.Taken(); err != nil {
		return enlist.Facts{}, err
	}
	return facts, nil
}

func (s *session) askSudoPassword(host enlist.Host) (string, error) {
	if !s.stdinIsTerminal() {
		return "", errors.New("the user is not root, and sudo needs a password or is missing; " +
			"log in as root, or run this on a terminal")
	}
	return s.readHiddenLine(fmt.Sprintf("Password for sudo on %s", host))
}

// undoEnlistment cleans up after an install that failed, even after an interrupt. It returns what
// the user must still do, or "" if nothing is left.
func (s *session) undoEnlistment(ctx context.Context, host enlist.Host, machineID, uninstallScript string) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), enlistUndoTimeout)
	defer cancel()

	// The machine's record is removed even if the agent cannot be.
	_, uninstallErr := s.runOverSSH(ctx, host, uninstallScript)
	remove := &croftv1.RemoveMachinesRequest{Model: s.modelName(), Machines: []string{machineID}, Force: true}
	if _, err := s.client.RemoveMachines(ctx, remove); err != nil {
		return "drop its record with: croft machine remove " + machineID + s.modelSuffix()
	}

	// The forced removal has listed the host as a kept instance. It stays so unless it is clean.
	agentMayBeLeft := "part of the agent may be left, see: croft harvest" + s.modelSuffix()
	if uninstallErr != nil {
		return agentMayBeLeft
	}
	forget := &croftv1.ForgetInstancesRequest{Model: s.modelName(), Instances: []string{host.Address()}}
	if _, err := s.client.ForgetInstances(ctx, forget); err != nil {
		return agentMayBeLeft
	}
	return ""
}

// runOverSSH runs a script on a host, and returns its output. It uses the user's own ssh, and so
// the user's config, keys and known hosts.
func (s *session) runOverSSH(ctx context.Context, host enlist.Host, script string) (string, error) {
	var stdout, stderr strings.Builder
	ssh := exec.CommandContext(ctx, "ssh", sshArgs(host, s.stdinIsTerminal())...)
	ssh.Stdin = strings.NewReader(script)
	ssh.Stdout = &stdout
	ssh.Stderr = &stderr
	// A master connection that ssh starts may keep the output open after ssh itself has ended.
	ssh.WaitDelay = time.Second

	err := ssh.Run()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", explainSSHFailure(err, stderr.String())
	}
	return stdout.String(), nil
}

// sshArgs returns the arguments with which ssh runs a script from its standard input on a host.
func sshArgs(host enlist.Host, mayPrompt bool) []string {
	args := []string{"-T", "-o", "ConnectTimeout=30", "-o", "RemoteCommand=none"}
	if host.User != "" {
		args = append(args, "-l", host.User)
	}
	if host.Port != "" {
		args = append(args, "-p", host.Port)
	}
	if !mayPrompt {
		args = append(args, "-o", "BatchMode=yes")
	}
	return append(args, "--", host.Name, enlist.Shell)
}

func explainSSHFailure(err error, stderr string) error {
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("ssh is not installed")
	case strings.Contains(stderr, "Host key verification failed"):
		return errors.New("its host key is unknown, or has changed; log in with ssh once, and check it")
	case strings.TrimSpace(stderr) == "":
		return errors.Annotate(err, "ssh failed")
	default:
		return errors.New(launch.Scrub(enlist.LastLines(stderr)))
	}
}
