package view

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/text"
)

// TemplateData returns a template's fields. The API has each variable's default as a string of
// JSON, and here it is the value itself.
func TemplateData(template *croftv1.Template) output.Object {
	parameterData := func(parameter *croftv1.Parameter) output.Object {
		data := output.Fields(parameter).Without("default_json")
		return data.With("default", JSONValue(parameter.GetDefaultJson()))
	}
	return output.Fields(template).With("parameters", objects(template.GetParameters(), parameterData))
}

// TemplatesData returns the TemplateData of each template.
func TemplatesData(templates []*croftv1.Template) output.Object {
	return output.Object{"templates": objects(templates, TemplateData)}
}

// Templates prints a table of templates.
func Templates(w io.Writer, templates []*croftv1.Template) {
	table := output.NewTable("TEMPLATE", "VERSION", "ENGINE", "VARIABLES", "MACHINES", "PUSHED")
	for _, template := range templates {
		table.Row(
			template.GetName(),
			template.GetVersion(),
			requiredEngine(template),
			len(template.GetParameters()),
			len(template.GetMachines()),
			formatTime(template.GetCreated()),
		)
	}
	table.Print(w)
}

func requiredEngine(template *croftv1.Template) string {
	return cmp.Or(EngineText(template.GetEngine()), "any")
}

// Template prints one version of a template, its variables, and the numbers of all its versions.
func Template(w io.Writer, template *croftv1.Template, versions []int32) {
	var numbers []string
	for _, version := range versions {
		numbers = append(numbers, strconv.Itoa(int(version)))
	}

	var facts factSheet
	facts.add("Template", fmt.Sprintf("%s@%d", template.GetName(), template.GetVersion()))
	facts.add("Versions", strings.Join(numbers, " "))
	facts.add("Pushed", formatTime(template.GetCreated())+" by "+template.GetCreatedBy())
	facts.add("Workdir", template.GetWorkdir())
	facts.add("Engine", requiredEngine(template))
	facts.add("Required version", template.GetRequiredVersion())
	facts.add("Machines", strings.Join(template.GetMachines(), ", "))
	facts.add("Own backend", template.GetBackend())
	facts.print(w)

	if len(template.GetParameters()) > 0 {
		output.BlankLine(w)
		templateVariables(w, template.GetParameters())
	}
}

func templateVariables(w io.Writer, variables []*croftv1.Parameter) {
	table := output.NewTable("VARIABLE", "TYPE", "DEFAULT", "DESCRIPTION")
	// One long type or default would pad every row to its length, in a pager too.
	table.AlwaysFit()
	for _, variable := range variables {
		table.Row(
			variable.GetName(),
			text.Line(variable.GetType()),
			defaultCell(variable),
			text.Line(variable.GetDescription()),
		)
	}
	table.Print(w)
}

func defaultCell(variable *croftv1.Parameter) string {
	switch {
	case variable.GetRequired() && variable.GetSensitive():
		return "(required, sensitive)"
	case variable.GetRequired():
		return "(required)"
	case variable.GetSensitive():
		return hiddenValue
	default:
		return text.Line(variable.GetDefaultJson())
	}
}
