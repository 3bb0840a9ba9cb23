package commands

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
)

// completer offers the names that the controller gives. If it gives none in
// time, so does the shell.
func (s *session) completer(names func(context.Context) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		var found []string
		_ = s.remote(func(ctx context.Context, _ []string) error {
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			found = slices.DeleteFunc(names(ctx), func(name string) bool { return slices.Contains(args, name) })
			return nil
		})(command, args)
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// each converts every item of a list. No items give [] in JSON, and not null.
func each[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func (s *session) completeModels(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return s.completer(s.modelNames)(command, args, typed)
}

func (s *session) modelNames(ctx context.Context) []string {
	response, _ := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	return each(response.GetModels(), (*croftv1.Model).GetName)
}

func (s *session) cloudNames(ctx context.Context) []string {
	response, _ := s.client.ListClouds(ctx, &croftv1.ListCloudsRequest{})
	return each(response.GetClouds(), (*croftv1.Cloud).GetName)
}

func (s *session) credentialNames(ctx context.Context) []string {
	response, _ := s.client.ListCredentials(ctx, &croftv1.ListCredentialsRequest{})
	return each(response.GetCredentials(), (*croftv1.Credential).GetName)
}

func (s *session) machineIDs(ctx context.Context) []string {
	status, _ := s.status(ctx, s.model())
	return each(status.GetMachines(), (*croftv1.Machine).GetId)
}

func (s *session) poolNames(ctx context.Context) []string {
	status, _ := s.status(ctx, s.model())
	return each(status.GetPools(), (*croftv1.Pool).GetName)
}

func (s *session) looseIDs(ctx context.Context) []string {
	response, _ := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.model(), SkipSweep: true})
	return each(slices.Concat(response.GetStrays(), response.GetKept()), (*croftv1.LooseInstance).GetId)
}

func (s *session) templateNames(ctx context.Context) []string {
	response, _ := s.client.ListTemplates(ctx, &croftv1.ListTemplatesRequest{})
	return each(response.GetTemplates(), (*croftv1.Template).GetName)
}

func (s *session) stackNames(ctx context.Context) []string {
	response, _ := s.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: s.model()})
	return each(response.GetStacks(), (*croftv1.Stack).GetName)
}

func (s *session) jobIDs(ctx context.Context) []string {
	response, _ := s.client.ListJobs(ctx, &croftv1.ListJobsRequest{Model: s.model()})
	return each(response.GetJobs(), (*croftv1.Job).GetId)
}

func (s *session) tokenNames(ctx context.Context) []string {
	response, _ := s.client.ListTokens(ctx, &croftv1.ListTokensRequest{})
	return each(response.GetTokens(), (*croftv1.Token).GetName)
}

func completeConfigKeys(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return each(config.Keys(), func(key config.Key) string { return cobra.CompletionWithDesc(string(key), key.Doc()) }),
		cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
