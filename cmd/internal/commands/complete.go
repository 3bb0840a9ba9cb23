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

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

func (s *session) completeModels(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return s.completer(func(ctx context.Context) []string {
		response, _ := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
		return namesOf(response.GetModels(), (*croftv1.Model).GetName)
	})(command, args, typed)
}

func (s *session) cloudNames(ctx context.Context) []string {
	response, _ := s.client.ListClouds(ctx, &croftv1.ListCloudsRequest{})
	return namesOf(response.GetClouds(), (*croftv1.Cloud).GetName)
}

func (s *session) credentialNames(ctx context.Context) []string {
	response, _ := s.client.ListCredentials(ctx, &croftv1.ListCredentialsRequest{})
	return namesOf(response.GetCredentials(), (*croftv1.Credential).GetName)
}

func (s *session) machineIDs(ctx context.Context) []string {
	status, _ := s.status(ctx, s.model())
	return namesOf(status.GetMachines(), (*croftv1.Machine).GetId)
}

func (s *session) poolNames(ctx context.Context) []string {
	status, _ := s.status(ctx, s.model())
	return namesOf(status.GetPools(), (*croftv1.Pool).GetName)
}

func (s *session) looseIDs(ctx context.Context) []string {
	response, _ := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.model(), SkipSweep: true})
	return namesOf(slices.Concat(response.GetStrays(), response.GetKept()), (*croftv1.LooseInstance).GetId)
}

func completeConfigKeys(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return namesOf(config.Keys(), func(key config.Key) string { return cobra.CompletionWithDesc(string(key), key.Doc()) }),
		cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
