package view

import (
	"cmp"
	"io"
	"maps"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// StateVersionData returns the fields of one version of a stack's state. The serial is set again
// to make it a number, since protobuf's JSON has a 64-bit integer as a string.
func StateVersionData(version *croftv1.StateVersion) output.Object {
	return output.Fields(version).With("serial", version.GetSerial())
}

// StateVersionsData returns the StateVersionData of each version.
func StateVersionsData(versions []*croftv1.StateVersion) output.Object {
	return output.Object{"versions": objects(versions, StateVersionData)}
}

// StateVersions prints a table of the versions of a stack's state.
func StateVersions(w io.Writer, versions []*croftv1.StateVersion) {
	table := output.NewTable("VERSION", "SERIAL", "RESOURCES", "JOB", "WRITTEN", "")
	for _, version := range versions {
		note := ""
		switch {
		case version.GetCurrent():
			note = "current"
		case version.GetSide():
			note = "side version"
		}
		table.Row(
			version.GetVersion(),
			version.GetSerial(),
			version.GetResources(),
			cmp.Or(version.GetJob(), "pushed"),
			formatTime(version.GetCreated()),
			note,
		)
	}
	table.Print(w)
}

// RollbackData returns the result of a rollback, and the version that it made, as one flat object.
func RollbackData(rollback *croftv1.RollbackStateResponse) output.Object {
	data := StateVersionData(rollback.GetVersion())
	maps.Copy(data, output.Fields(rollback).Without("version"))
	return data
}

// ForgottenResources prints a table of the resources that a rollback has dropped from a state.
func ForgottenResources(w io.Writer, resources []*croftv1.Resource) {
	table := output.NewTable("FORGOTTEN", "ID")
	for _, resource := range resources {
		table.Row(resource.GetAddress(), resourceIDCell(resource))
	}
	table.Print(w)
}
