package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// Clouds prints a table of clouds.
func Clouds(w io.Writer, clouds []*croftv1.Cloud) {
	table := output.NewTable("CLOUD", "TYPE", "CREDENTIAL", "CONTROLLER")
	for _, cloud := range clouds {
		table.Row(cloud.GetName(), cloud.GetType(), orDash(cloud.GetCredential()), cmp.Or(cloud.GetController(), "any"))
	}
	table.Print(w)
}

// Cloud prints one cloud, with its settings.
func Cloud(w io.Writer, cloud *croftv1.Cloud) {
	var facts factSheet
	facts.add("Cloud", cloud.GetName())
	facts.add("Type", cloud.GetType())
	facts.add("Credential", cloud.GetCredential())
	facts.add("Controller", cloud.GetController())

	settings := cloud.GetSettings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		facts.add("Setting", key+"="+settings[key])
	}
	facts.print(w)
}

// CloudTypes prints a row for each setting of each type of cloud.
func CloudTypes(w io.Writer, types []*croftv1.CloudType) {
	table := output.NewTable("TYPE", "SETTING", "DEFAULT", "POOLS", "MEANS")
	for _, cloudType := range types {
		if len(cloudType.GetSettings()) == 0 {
			table.Row(cloudType.GetType(), emptyCell)
		}
		for _, setting := range cloudType.GetSettings() {
			defaultValue := orDash(setting.GetDefault())
			if setting.GetRequired() {
				defaultValue = "(required)"
			}
			poolsMay := emptyCell
			if setting.GetOverridable() {
				poolsMay = "override"
			}
			table.Row(cloudType.GetType(), setting.GetName(), defaultValue, poolsMay, setting.GetDescription())
		}
	}
	table.Print(w)
}

// RuleResult prints how a cloud did on one rule of croft cloud check.
func RuleResult(w io.Writer, rule *croftv1.CheckCloudResponse) {
	line := fmt.Sprintf("%-7s  %s", rule.GetResult(), rule.GetRule())
	if rule.GetMessage() != "" {
		line += ": " + rule.GetMessage()
	}
	output.Linef(w, "%s", line)
}

// Credentials prints a table of credentials, which has their keys but never their values.
func Credentials(w io.Writer, credentials []*croftv1.Credential) {
	table := output.NewTable("CREDENTIAL", "KEYS", "GRANTED TO", "PLAIN")
	for _, credential := range credentials {
		table.Row(
			credential.GetName(),
			strings.Join(credential.GetKeys(), ", "),
			orDash(strings.Join(credential.GetGrants(), ", ")),
			orDash(strings.Join(credential.GetPlain(), ", ")),
		)
	}
	table.Print(w)
}
