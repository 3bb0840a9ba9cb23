package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

// Stacks prints a table of stacks.
func Stacks(w io.Writer, stacks []*croftv1.Stack) {
	table := output.NewTable("STACK", "TEMPLATE", "STATUS", "RESOURCES", "UNRECORDED", "JOB", "MESSAGE")
	for _, stack := range stacks {
		table.Row(
			stack.GetName(),
			stack.GetTemplate(),
			stack.GetStatus(),
			stack.GetResourceCount(),
			len(stack.GetUnrecorded()),
			orDash(stack.GetJob()),
			stackMessage(stack),
		)
	}
	table.Print(w)
}

// stackMessage says all that needs a user's attention, besides the stack's status.
func stackMessage(stack *croftv1.Stack) string {
	var clauses []string
	if stack.GetLacksCode() {
		clauses = append(clauses, "no code in Croft")
	}
	if stack.GetDrifted() {
		clauses = append(clauses, "drifted")
	}
	if stack.GetOutdated() && stack.GetJob() == "" {
		clauses = append(clauses, "outdated")
	}
	return text.Clauses(append(clauses, stack.GetMessage())...)
}

// stackPolicy lists the keys of a stack's policy that do not have their defaults.
func stackPolicy(stack *croftv1.Stack) string {
	var keys []string
	if stack.GetApprovals() > 0 {
		keys = append(keys, text.Count(int(stack.GetApprovals()), "approval"))
	}
	if stack.GetProtect() {
		keys = append(keys, "protect")
	}
	if stack.GetAutoApply() {
		keys = append(keys, "auto-apply")
	}
	if stack.GetOpenPlans() {
		keys = append(keys, "open-plans")
	}
	if stack.GetIdentity() != "" {
		keys = append(keys, "identity "+stack.GetIdentity())
	}
	if stack.GetExecution() == "local" {
		keys = append(keys, "execution local")
	}
	if readers := stack.GetShareSensitiveWith(); len(readers) > 0 {
		keys = append(keys, "share-sensitive-with "+strings.Join(readers, ","))
	}
	if every := stack.GetCheckEvery(); every != "" && every != "never" {
		keys = append(keys, "check-every "+every)
	}
	return strings.Join(keys, ", ")
}

// StackData returns a stack and its details as one flat object.
func StackData(detail *croftv1.GetStackResponse) output.Object {
	data := output.Fields(detail).Without("stack").Without("version")
	data["commit"] = detail.GetVersion().GetCommit()
	data["variables"] = objects(detail.GetVariables(), namedValueData)
	maps.Copy(data, output.Fields(detail.GetStack()))
	return data
}

// Stack prints a stack's settings, its resources, and the resources that its state lacks.
func Stack(w io.Writer, detail *croftv1.GetStackResponse, modelSuffix string) {
	stackSettings(w, detail)

	output.BlankLine(w)
	stackResources(w, detail.GetResources())

	if len(detail.GetStack().GetUnrecorded()) > 0 {
		output.BlankLine(w)
		unrecordedResources(w, detail, modelSuffix)
	}
}

func stackSettings(w io.Writer, detail *croftv1.GetStackResponse) {
	var machines []string
	for _, key := range slices.Sorted(maps.Keys(detail.GetMachines())) {
		id := detail.GetMachines()[key]
		machines = append(machines, fmt.Sprintf("%s (%s)", key, id))
	}

	stack := detail.GetStack()
	var facts factSheet
	facts.add("Stack", stack.GetName())
	facts.add("Status", stack.GetStatus())
	facts.add("Message", stackMessage(stack))
	facts.add("Job", stack.GetJob())
	facts.add("Template", stack.GetTemplate())
	facts.add("Commit", detail.GetVersion().GetCommit())
	facts.add("Policy", stackPolicy(stack))
	facts.add("Read by pools", strings.Join(stack.GetReadByPools(), ", "))
	facts.add("Engine", stack.GetEngine())
	facts.add("Workspace", stack.GetWorkspace())
	facts.add("Workspace tags", strings.Join(stack.GetWorkspaceTags(), ", "))
	facts.add("Sandbox", stack.GetSandbox())
	facts.add("Environment", strings.Join(stack.GetEnv(), ", "))
	facts.add("Credentials", strings.Join(stack.GetCredentials(), ", "))
	facts.add("Executor tags", job.Tags(stack.GetExecutorTags()).String())
	facts.add("Machines", strings.Join(machines, ", "))
	for _, variable := range detail.GetVariables() {
		facts.add("var."+variable.GetName(), text.Line(valueText(variable)))
	}
	for _, name := range slices.Sorted(maps.Keys(stack.GetVarsFrom())) {
		facts.add("var."+name, "(from "+stack.GetVarsFrom()[name]+")")
	}
	for _, name := range detail.GetMissingVariables() {
		facts.add("var."+name, "(required, and not set)")
	}
	facts.print(w)
}

func stackResources(w io.Writer, resources []*croftv1.Resource) {
	if len(resources) == 0 {
		output.Linef(w, "There are no resources.")
		return
	}

	table := output.NewTable("RESOURCE", "ID", "")
	for _, resource := range resources {
		note := ""
		if resource.GetTainted() {
			note = "tainted"
		}
		table.Row(resource.GetAddress(), resourceIDCell(resource), note)
	}
	table.Print(w)
}

func resourceIDCell(resource *croftv1.Resource) string {
	return orDash(text.Line(resource.GetId()))
}

// unrecordedResources prints an import block for each resource that a job made but did not save.
func unrecordedResources(w io.Writer, detail *croftv1.GetStackResponse, modelSuffix string) {
	stack := detail.GetStack()
	count := text.Count(len(stack.GetUnrecorded()), "unrecorded resource")
	output.Linef(w, "The state lacks %s. Add these blocks to the template and apply it; or", count)
	output.Linef(w, "delete each by hand, and then run: croft stack forget %s ADDRESS%s", stack.GetName(), modelSuffix)

	addressInUse := map[string]bool{}
	for _, resource := range detail.GetResources() {
		addressInUse[resource.GetAddress()] = true
	}
	for _, unrecorded := range stack.GetUnrecorded() {
		output.BlankLine(w)
		if addressInUse[unrecorded.GetAddress()] {
			output.Linef(w, "# The state has another object at this address, so give this one a new address.")
		}
		output.Lines(w, unrecorded.GetImportBlock())
	}
}
