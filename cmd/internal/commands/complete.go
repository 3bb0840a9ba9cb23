package commands

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/text"
)

// completionTimeout is how long a shell's completion may wait for the controller.
const completionTimeout = 2 * time.Second

// completeFlag says how a shell completes the value of one of a command's flags.
func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	// This fails only if the command has no such flag, or the flag already has a completion.
	_ = command.RegisterFlagCompletionFunc(name, complete)
}

// completeFrom returns a completion that offers a fixed list of words.
func completeFrom[Word ~string](words []Word) cobra.CompletionFunc {
	return cobra.FixedCompletions(text.Strings(words), cobra.ShellCompDirectiveNoFileComp)
}

// completeWith returns a completion that asks the controller for names, and offers those that are
// not on the command line yet. After any failure it offers nothing, and shows no error.
func (s *session) completeWith(listNames func(context.Context) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		unlimited := command.Context()
		ctx, cancel := context.WithTimeout(unlimited, completionTimeout)
		defer cancel()
		command.SetContext(ctx)
		defer command.SetContext(unlimited)

		var offered []string
		findNames := s.withController(func(ctx context.Context, _ []string) error {
			alreadyTyped := func(name string) bool { return slices.Contains(args, name) }
			offered = slices.DeleteFunc(listNames(ctx), alreadyTyped)
			return nil
		})
		_ = findNames(command, args)
		return offered, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeConfigKeys(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var keys []string
	for _, key := range config.Keys() {
		keys = append(keys, cobra.CompletionWithDesc(string(key), key.Doc()))
	}
	// No space is added after a key, since an equals sign may follow.
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// The methods below list names for completeWith. Each returns no names if its call fails.

func (s *session) controllerNames(ctx context.Context) []string {
	response, _ := s.client.ListControllers(ctx, &croftv1.ListControllersRequest{})
	return mapSlice(response.GetControllers(), (*croftv1.Controller).GetName)
}

func (s *session) modelNames(ctx context.Context) []string {
	response, _ := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	return mapSlice(response.GetModels(), (*croftv1.Model).GetName)
}

func (s *session) cloudNames(ctx context.Context) []string {
	response, _ := s.client.ListClouds(ctx, &croftv1.ListCloudsRequest{})
	return mapSlice(response.GetClouds(), (*croftv1.Cloud).GetName)
}

func (s *session) credentialNames(ctx context.Context) []string {
	response, _ := s.client.ListCredentials(ctx, &croftv1.ListCredentialsRequest{})
	return mapSlice(response.GetCredentials(), (*croftv1.Credential).GetName)
}

// machineNames has each machine's id, its name, and the name of its claim.
func (s *session) machineNames(ctx context.Context) []string {
	status, _ := s.getStatus(ctx, s.modelName())

	var names []string
	for _, m := range status.GetMachines() {
		names = append(names, m.GetId(), m.GetName())
		if claimed := m.GetClaim().GetName(); claimed != "" && !slices.Contains(names, claimed) {
			names = append(names, claimed)
		}
	}
	return names
}

func (s *session) claimablePoolNames(ctx context.Context) []string {
	status, _ := s.getOverview(ctx, s.modelName())
	claimable := slices.DeleteFunc(status.GetPools(), func(pool *croftv1.Pool) bool { return !pool.GetClaimable() })
	return mapSlice(claimable, (*croftv1.Pool).GetName)
}

func (s *session) poolNames(ctx context.Context) []string {
	status, _ := s.getOverview(ctx, s.modelName())
	return mapSlice(status.GetPools(), (*croftv1.Pool).GetName)
}

func (s *session) poolAndMachineNames(ctx context.Context) []string {
	return append(s.poolNames(ctx), s.machineNames(ctx)...)
}

func (s *session) looseInstanceIDs(ctx context.Context) []string {
	response, _ := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.modelName(), SkipSweep: true})
	loose := slices.Concat(response.GetStrays(), response.GetKept())
	return mapSlice(loose, (*croftv1.LooseInstance).GetId)
}

func (s *session) templateNames(ctx context.Context) []string {
	response, _ := s.client.ListTemplates(ctx, &croftv1.ListTemplatesRequest{})
	return mapSlice(response.GetTemplates(), (*croftv1.Template).GetName)
}

func (s *session) stackNames(ctx context.Context) []string {
	response, _ := s.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: s.modelName()})
	return mapSlice(response.GetStacks(), (*croftv1.Stack).GetName)
}

func (s *session) jobIDs(ctx context.Context) []string {
	response, _ := s.client.ListJobs(ctx, &croftv1.ListJobsRequest{Model: s.modelName()})
	return mapSlice(response.GetJobs(), (*croftv1.Job).GetId)
}

func (s *session) tokenNames(ctx context.Context) []string {
	response, _ := s.client.ListTokens(ctx, &croftv1.ListTokensRequest{})
	return mapSlice(response.GetTokens(), (*croftv1.Token).GetName)
}
