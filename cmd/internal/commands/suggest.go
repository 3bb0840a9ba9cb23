package commands

import (
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/core/text"
)

// synonyms has words that other programs use, each with the names of Croft's commands for the same task.
var synonyms = map[string][]string{
	"abort":     {"cancel"},
	"add":       {"create", "set", "push", "apply"},
	"attach":    {"exec", "ssh"},
	"copy":      {"cp"},
	"create":    {"add", "set", "push", "apply"},
	"delete":    {"remove", "revoke", "forget"},
	"deploy":    {"apply"},
	"describe":  {"show"},
	"destroy":   {"remove", "down"},
	"edit":      {"set", "config", "apply"},
	"events":    {"history", "audit"},
	"get":       {"list", "show", "status"},
	"info":      {"show", "status"},
	"inspect":   {"show"},
	"kill":      {"cancel", "remove"},
	"launch":    {"add"},
	"list":      {"status"},
	"log":       {"logs"},
	"new":       {"add", "create", "init"},
	"ps":        {"list", "status"},
	"reboot":    {"restart"},
	"remove":    {"revoke", "forget"},
	"resize":    {"scale"},
	"rm":        {"remove", "revoke"},
	"scp":       {"cp"},
	"sh":        {"exec", "ssh"},
	"shell":     {"exec", "ssh"},
	"show":      {"list", "status"},
	"signin":    {"login"},
	"start":     {"up", "resume", "run"},
	"status":    {"list", "show"},
	"stop":      {"down", "pause", "cancel"},
	"tail":      {"logs"},
	"tunnel":    {"forward"},
	"ui":        {"dashboard"},
	"update":    {"set", "apply", "upgrade"},
	"use":       {"switch"},
	"user":      {"token"},
	"web":       {"dashboard"},
	"workspace": {"stack"},
}

// suggestCommand returns the advice for a word that names none of a group's commands. It looks for
// commands of that meaning first, since a word that is right in another program is no typing mistake.
func suggestCommand(group *cobra.Command, word string) string {
	meant := commandsMeaning(group, strings.ToLower(word))
	if len(meant) == 0 {
		return text.Suggest(word, mapSlice(subcommandsOf(group), (*cobra.Command).Name))
	}
	quotedPath := func(command *cobra.Command) string { return strconv.Quote(command.CommandPath()) }
	return "did you mean " + strings.Join(mapSlice(meant, quotedPath), " or ") + "?"
}

// commandsMeaning returns the commands that a word stands for. Those nearer to the group come
// before any others, and the word itself before its synonyms.
func commandsMeaning(group *cobra.Command, word string) []*cobra.Command {
	itself := []string{word}
	root := group.Root()
	searches := [][]*cobra.Command{
		withName(descendantsOf(group), itself),
		withName(subcommandsOf(group), synonyms[word]),
		withName(descendantsOf(group), synonyms[word]),
		withName(subcommandsOf(root), slices.Concat(itself, withoutControllerCommands(synonyms[word]))),
		withName(descendantsOf(root), itself),
	}
	// In a word such as stop, the top level has a meaning of its own beside that of its groups.
	if group == root {
		searches[0] = slices.Concat(searches[1], searches[0])
	}
	for _, found := range searches {
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// withoutControllerCommands leaves out up and down. Whoever wants to stop a pool does not mean the controller.
func withoutControllerCommands(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "up" || name == "down" })
}

func withName(commands []*cobra.Command, names []string) []*cobra.Command {
	return slices.DeleteFunc(commands, func(command *cobra.Command) bool { return !slices.Contains(names, command.Name()) })
}

// subcommandsOf returns the subcommands that help lists.
func subcommandsOf(group *cobra.Command) []*cobra.Command {
	isUnlisted := func(command *cobra.Command) bool { return !command.IsAvailableCommand() }
	return slices.DeleteFunc(slices.Clone(group.Commands()), isUnlisted)
}

func descendantsOf(group *cobra.Command) []*cobra.Command {
	var all []*cobra.Command
	for _, subcommand := range subcommandsOf(group) {
		all = append(all, subcommand)
		all = append(all, descendantsOf(subcommand)...)
	}
	return all
}

// explainFlagError adds advice to the error for a flag that does not exist. In "croft logs --follow"
// the mistake is the command, and not the flag.
func explainFlagError(command *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return err
	}
	if words := command.Flags().Args(); command.HasSubCommands() && len(words) > 0 {
		return refuseUnknownSubcommand(command, words)
	}
	if unknown.GetSpecifiedShortnames() == "f" && strings.Contains(command.Use, "FILE") {
		return errors.Errorf("%v; give the file without a flag, as in: %s FILE", err, command.CommandPath())
	}
	if unknown.GetSpecifiedShortnames() != "" {
		return err
	}

	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			known = append(known, "--"+flag.Name)
		}
	})
	return errors.Errorf("%v; %s", err, text.Suggest("--"+unknown.GetSpecifiedName(), known))
}
