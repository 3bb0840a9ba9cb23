// Package view turns the API's messages into what commands print: tables and lines for people,
// and objects for --format json and yaml. Its functions call no API and read no input. They only
// write to the writer that they are given.
//
// There is a file for each subject. Begin with Status, in status.go. A parameter that is named
// modelSuffix is "" or " -m NAME", and ends each command that the text suggests.
package view

import (
	"cmp"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/cmd/internal/output"
)

// emptyCell stands in a table for a value that is not there.
const emptyCell = "-"

func orDash(value string) string {
	return cmp.Or(value, emptyCell)
}

// commaList returns the cell for a list, with no spaces, so that a script can split the row.
func commaList(items []string) string {
	return orDash(strings.Join(items, ","))
}

func yesOrNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}

// formatTime returns a time in UTC, or "" for a time that is not set.
func formatTime(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Format(time.RFC3339)
}

// A factSheet describes one thing, with a label and a value on each line.
type factSheet struct {
	table output.Table
}

// add adds a line, unless the value is empty.
func (f *factSheet) add(label, value string) {
	if value != "" {
		f.table.Row(label, value)
	}
}

func (f *factSheet) print(w io.Writer) {
	f.table.Print(w)
}

// objects converts each of the items. The result is never nil, so no items encode as [].
func objects[Item any](items []Item, convert func(Item) output.Object) []output.Object {
	converted := make([]output.Object, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
