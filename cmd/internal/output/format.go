package output

import (
	"slices"

	"github.com/juju/errors"
)

// Format is how a command prints its data. A pointer to one is the value of the flag --format.
type Format string

// The formats that a user can choose.
const (
	AsTable Format = "table"
	AsJSON  Format = "json"
	AsYAML  Format = "yaml"
)

// AsMarkdown is a format that only the commands about a plan have. See FormatOrMarkdown.
const AsMarkdown Format = "markdown"

// asJSONLine is JSON on one line. Users do not choose it: see Streamed.
const asJSONLine Format = "line"

// Formats lists the formats that a user can choose.
func Formats() []Format {
	return []Format{AsTable, AsJSON, AsYAML}
}

// Streamed returns the format to use for a series of values, such as the updates of a watch.
// JSON then takes one line for each value, so that a script can read the series line by line.
func (f Format) Streamed() Format {
	if f == AsJSON {
		return asJSONLine
	}
	return f
}

// Set implements pflag.Value.
func (f *Format) Set(name string) error {
	if !slices.Contains(Formats(), Format(name)) {
		return errors.New("choose from table, json, yaml")
	}
	*f = Format(name)
	return nil
}

// String implements pflag.Value.
func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "table|json|yaml" }

// FormatOrMarkdown is the value of a flag --format that takes AsMarkdown too.
type FormatOrMarkdown struct{ *Format }

// Set implements pflag.Value.
func (f FormatOrMarkdown) Set(name string) error {
	if Format(name) == AsMarkdown {
		*f.Format = AsMarkdown
		return nil
	}
	if err := f.Format.Set(name); err != nil {
		return errors.New("choose from table, json, yaml, markdown")
	}
	return nil
}

// Type implements pflag.Value.
func (FormatOrMarkdown) Type() string { return "table|json|yaml|markdown" }
