package commands

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/enginelogin"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/text"
)

func newStackConnectCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "connect NAME",
		Short: "Print the cloud block with which plain tofu and terraform use a stack",
		Long: `Print the cloud block with which plain tofu and terraform use a stack. Save the token that
croft is using for both engines, and say how they can trust the controller. If there is no
such stack, the engine's init makes it.`,
		Example:           "  croft stack connect net >cloud.tf",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(s.connectEngine),
	}
	s.addFormatFlag(command)
	return command
}

// cloudBlock takes the hostname, the model and the stack. None of those can have a character that HCL would read.
const cloudBlock = `terraform {
  cloud {
    hostname     = %q
    organization = %q
    workspaces { name = %q }
  }
}
`

func (s *session) connectEngine(ctx context.Context, args []string) error {
	name := args[0]
	if err := inventory.ValidateName("stack", name); err != nil {
		return asUsageError(err)
	}
	// This refuses a model that does not exist, or that the token may not use.
	stacks, err := s.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: s.modelName()})
	if err != nil {
		return err
	}
	controller, err := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return err
	}

	hostname := engineHostname(controller, s.client.Answered())
	credentialsFile, err := enginelogin.Save(hostname, s.login.Encode())
	if err != nil {
		return errors.Annotate(err, "cannot save the token for the engine")
	}
	s.notef("Saved the token of %s for %s in %s.", controller.GetCaller().GetName(), hostname, credentialsFile)
	if os.Getenv(enginelogin.ConfigVariable) != "" {
		s.warn("the engines do not read that file while " + enginelogin.ConfigVariable + " is set")
	}
	authorityFile, err := s.explainTrust(controller)
	if err != nil {
		return err
	}
	s.noteWhetherStackExists(stacks.GetStacks(), name)

	block := fmt.Sprintf(cloudBlock, hostname, s.modelName(), name)
	data := output.Object{"block": block, "hostname": hostname, "credentials_file": credentialsFile, "ca_file": authorityFile}
	return s.print(data, func() { output.Lines(s.stdout, block) })
}

// noteWhetherStackExists keeps a user from connecting a new module to the resources of another.
func (s *session) noteWhetherStackExists(stacks []*croftv1.Stack, name string) {
	index := slices.IndexFunc(stacks, func(listed *croftv1.Stack) bool { return listed.GetName() == name })
	if index < 0 {
		s.notef("There is no stack %s yet; the engine's init makes it.", name)
		return
	}
	if resources := int(stacks[index].GetResourceCount()); resources > 0 {
		s.notef("Stack %s has %s already. For another module, choose another name.", name, text.Count(resources, "resource"))
	}
}

// engineHostname returns an address that a certificate of the controller's is good for, as the engines spell it.
func engineHostname(controller *croftv1.GetControllerResponse, answered string) string {
	address := answered
	if known := controller.GetAddresses(); len(known) > 0 && !slices.Contains(known, answered) {
		address = known[0]
	}
	return strings.ToLower(strings.TrimSuffix(cmp.Or(controller.GetPublicAddress(), address), ":443"))
}

// explainTrust says how an engine can trust the controller, and returns the file of the authority. It returns ""
// for a controller that has a certificate from another authority.
func (s *session) explainTrust(controller *croftv1.GetControllerResponse) (string, error) {
	if controller.GetPublicAddress() != "" {
		return "", nil
	}
	file, err := s.home.SaveAuthority(controller.GetCaCert())
	if err != nil {
		return "", errors.Annotate(err, "cannot save the controller's authority")
	}

	command := "export SSL_CERT_FILE=" + text.ShellQuote(file)
	if runtime.GOOS == "darwin" {
		command = "security add-trusted-cert -k ~/Library/Keychains/login.keychain-db " + text.ShellQuote(file)
	}
	s.notef("The engine must trust the controller's authority, so run:\n\n  %s\n", command)
	return file, nil
}
