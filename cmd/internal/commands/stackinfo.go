package commands

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

const hiddenValue = "(sensitive)"

func newStackList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the model's stacks", Example: "  croft stack list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListStacks(ctx, &croftv1.ListStacksRequest{Model: s.model()})
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("STACK", "TEMPLATE", "STATUS", "RESOURCES", "UNRECORDED", "JOB")
				for _, st := range response.GetStacks() {
					table.Row(st.GetName(), st.GetTemplate(), st.GetStatus(), st.GetResourceCount(), len(st.GetUnrecorded()), cmp.Or(st.GetJob(), "-"))
				}
				table.Print(s.out)
			})
		}),
	})
}

func valueData(v *croftv1.NamedValue) output.Object {
	return output.Object{"name": v.GetName(), "value": jsonValue(v.GetJson()), "sensitive": v.GetSensitive()}
}

func valueText(v *croftv1.NamedValue) string {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(v.GetJson())) != nil {
		return hiddenValue
	}
	return compact.String()
}

func stackData(detail *croftv1.GetStackResponse) output.Object {
	data := output.Fields(detail).Without("stack").With("variables", each(detail.GetVariables(), valueData))
	maps.Copy(data, output.Fields(detail.GetStack()))
	return data
}

func newStackShow(s *session) *cobra.Command {
	command := s.aboutStack("show NAME", "Show a stack, with its resources and those that its state lacks", "  croft stack show lab", 1, 1)
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		detail, err := s.stack(ctx, args[0])
		if err != nil {
			return err
		}
		return s.print(stackData(detail), func() {
			s.printSettings(detail)
			s.printResources(detail)
		})
	})
	return s.prints(command)
}

func (s *session) printSettings(detail *croftv1.GetStackResponse) {
	st := detail.GetStack()
	var machines []string
	for _, key := range slices.Sorted(maps.Keys(detail.GetMachines())) {
		machines = append(machines, fmt.Sprintf("%s (%s)", key, detail.GetMachines()[key]))
	}
	facts := []string{
		"Stack", st.GetName(), "Status", st.GetStatus(), "Job", st.GetJob(), "Template", st.GetTemplate(), "Engine", st.GetEngine(),
		"Workspace", st.GetWorkspace(), "Sandbox", st.GetSandbox(),
		"Environment", strings.Join(st.GetEnv(), ", "), "Credentials", strings.Join(st.GetCredentials(), ", "),
		"Executor tags", job.Tags(st.GetExecutorTags()).String(), "Machines", strings.Join(machines, ", "),
	}
	for _, v := range detail.GetVariables() {
		facts = append(facts, "var."+v.GetName(), text.Line(valueText(v)))
	}
	for _, name := range detail.GetMissingVariables() {
		facts = append(facts, "var."+name, "(required, and not set)")
	}
	s.printFacts(facts...)
}

func (s *session) printResources(detail *croftv1.GetStackResponse) {
	s.linef("")
	if len(detail.GetResources()) == 0 {
		s.linef("There are no resources.")
	} else {
		table := output.NewTable("RESOURCE", "ID", "")
		for _, r := range detail.GetResources() {
			var note string
			if r.GetTainted() {
				note = "tainted"
			}
			table.Row(r.GetAddress(), cmp.Or(text.Line(r.GetId()), "-"), note)
		}
		table.Print(s.out)
	}
	unrecorded := detail.GetStack().GetUnrecorded()
	if len(unrecorded) == 0 {
		return
	}
	s.linef("")
	s.linef("The state lacks %s. Add these blocks to the template and apply it; or", text.Count(len(unrecorded), "unrecorded resource"))
	s.linef("delete each by hand, and then run: croft stack forget %s ADDRESS%s", detail.GetStack().GetName(), s.inModel())
	taken := each(detail.GetResources(), (*croftv1.Resource).GetAddress)
	for _, u := range unrecorded {
		s.linef("")
		if slices.Contains(taken, u.GetAddress()) {
			s.linef("# The state has another object at this address, so give this one a new address.")
		}
		output.Lines(s.out, u.GetImportBlock())
	}
}

func newStackOutput(s *session) *cobra.Command {
	command := s.aboutStack("output NAME [KEY]", "List a stack's outputs, or print the value of one", `  croft stack output lab
  croft stack output lab address`, 1, 2)
	command.Long = `List a stack's outputs, with the sensitive ones hidden. With a key, print that
value alone, sensitive or not: a string as it is, and anything else as JSON.`
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		response, err := s.client.GetStackOutputs(ctx, &croftv1.GetStackOutputsRequest{Model: s.model(), Stack: args[0], Reveal: len(args) > 1})
		if err != nil {
			return err
		}
		outputs := response.GetOutputs()
		if len(args) > 1 {
			return s.printOutput(args[0], args[1], outputs)
		}
		return s.print(output.Object{"outputs": each(outputs, valueData)}, func() {
			table := output.NewTable("OUTPUT", "VALUE")
			for _, v := range outputs {
				table.Row(v.GetName(), valueText(v))
			}
			table.Print(s.out)
		})
	})
	return s.prints(command)
}

func (s *session) printOutput(name, key string, outputs []*croftv1.NamedValue) error {
	keys := each(outputs, (*croftv1.NamedValue).GetName)
	i := slices.Index(keys, key)
	if i < 0 {
		return errors.Errorf("stack %s has no output %q; %s", name, key, text.Suggest(key, keys))
	}
	if outputs[i].GetJson() == "" {
		return errors.Errorf("output %s is sensitive, and is shown only to an operator or an admin", key)
	}
	return s.print(jsonValue(outputs[i].GetJson()), func() {
		bare := valueText(outputs[i])
		_ = json.Unmarshal([]byte(bare), &bare) // what is no string stays JSON
		if output.IsTerminal(s.out) {
			output.Lines(s.out, bare)
		} else {
			_, _ = fmt.Fprintln(s.out, bare)
		}
	})
}

func newStackState(s *session) *cobra.Command {
	return group("state", "Read and replace a stack's state", newStatePull(s), newStatePush(s), newStateRollback(s), newStateList(s))
}

func newStatePull(s *session) *cobra.Command {
	request := &croftv1.PullStateRequest{}
	command := s.aboutStack("pull NAME", "Print the engine's state file, secrets and all", "  croft stack state pull lab >lab.tfstate", 1, 1)
	command.Flags().Int32Var(&request.Version, "version", 0, "an earlier version, or a side version")
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		request.Model, request.Stack = s.model(), args[0]
		response, err := s.client.PullState(ctx, request)
		switch {
		case err != nil:
		case s.format == output.AsYAML:
			err = output.Encode(s.out, s.format, json.RawMessage(response.GetState()))
		default:
			_, err = s.out.Write(response.GetState())
		}
		return err
	})
	return s.prints(command)
}

func versionData(v *croftv1.StateVersion) output.Object {
	return output.Fields(v).With("serial", v.GetSerial())
}

func newStatePush(s *session) *cobra.Command {
	request := &croftv1.PushStateRequest{RequestId: rand.Text()}
	command := s.aboutStack("push NAME FILE", "Make a state file the stack's newest version", `  croft stack state push lab terraform.tfstate
  terraform state pull | croft stack state push lab -`, 2, 2)
	command.Flags().BoolVar(&request.Force, "force", false, "take a state that is older than the current one, or of another lineage")
	command.RunE = s.remote(func(ctx context.Context, args []string) (err error) {
		request.Model, request.Stack = s.model(), args[0]
		if request.State, err = s.readInput(args[1], stack.MaxState); err != nil {
			return err
		}
		response, err := s.client.PushState(ctx, request)
		if err != nil {
			return err
		}
		v := response.GetVersion()
		return s.print(versionData(v), func() {
			s.notef("The state of stack %s is at version %d, with serial %d and %s.", args[0], v.GetVersion(), v.GetSerial(), text.Count(int(v.GetResources()), "resource"))
		})
	})
	return s.prints(command)
}

func newStateRollback(s *session) *cobra.Command {
	command := s.aboutStack("rollback NAME VERSION", "Make an earlier version of a stack's state the current one",
		"  croft stack state rollback lab 3", 2, 2)
	command.Long = `Make a copy of an earlier version of a stack's state the current one, and list the
resources that this forgets. None is destroyed, and the later versions are kept.`
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		version, err := strconv.ParseInt(args[1], 10, 32)
		if err != nil || version < 1 {
			return usagef("%q is not a version; list them with: croft stack state list %s%s", args[1], args[0], s.inModel())
		}
		response, err := s.client.RollbackState(ctx, &croftv1.RollbackStateRequest{
			RequestId: rand.Text(), Model: s.model(), Stack: args[0], Version: int32(version),
		})
		if err != nil {
			return err
		}
		data := versionData(response.GetVersion())
		maps.Copy(data, output.Fields(response).Without("version"))
		return s.print(data, func() { s.printRollback(args[0], version, response) })
	})
	return s.prints(command)
}

func (s *session) printRollback(name string, version int64, done *croftv1.RollbackStateResponse) {
	s.notef("The state of stack %s is at version %d, a copy of version %d.", name, done.GetVersion().GetVersion(), version)
	if len(done.GetForgotten()) == 0 {
		s.notef("That forgets no resource.")
		return
	}
	table := output.NewTable("FORGOTTEN", "ID")
	for _, resource := range done.GetForgotten() {
		table.Row(resource.GetAddress(), cmp.Or(text.Line(resource.GetId()), "-"))
	}
	table.Print(s.out)
	s.notef("That forgets %s, which nothing now manages. Undo it with: croft stack state rollback %s %d%s",
		text.Count(len(done.GetForgotten()), "resource"), name, done.GetPreviousVersion(), s.inModel())
}

func newStateList(s *session) *cobra.Command {
	command := s.aboutStack("list NAME", "List the versions of a stack's state", "  croft stack state list lab", 1, 1)
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		response, err := s.client.ListStates(ctx, &croftv1.ListStatesRequest{Model: s.model(), Stack: args[0]})
		if err != nil {
			return err
		}
		return s.print(output.Object{"versions": each(response.GetVersions(), versionData)}, func() {
			table := output.NewTable("VERSION", "SERIAL", "RESOURCES", "JOB", "WRITTEN", "")
			for _, v := range response.GetVersions() {
				var note string
				if v.GetCurrent() {
					note = "current"
				} else if v.GetSide() {
					note = "side version"
				}
				table.Row(v.GetVersion(), v.GetSerial(), v.GetResources(), cmp.Or(v.GetJob(), "pushed"), formatTime(v.GetCreated()), note)
			}
			table.Print(s.out)
		})
	})
	return s.prints(command)
}
