package output

import (
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/croftworks/croft/core/text"
)

// writeYAML writes a JSON value as YAML that reads back as the same data, in the same order.
func writeYAML(w io.Writer, json io.Reader) error {
	decoder := jsontext.NewDecoder(json, jsontext.AllowInvalidUTF8(true))
	root, err := readNode(decoder)
	if err != nil {
		return errors.Trace(err)
	}

	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(root); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(encoder.Close())
}

// readNode reads the next JSON value, and returns it as a YAML node.
func readNode(decoder *jsontext.Decoder) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return readChildren(decoder, yaml.MappingNode, '}')
	case '[':
		return readChildren(decoder, yaml.SequenceNode, ']')
	case '"':
		return stringNode(token.String()), nil
	default:
		// Numbers, booleans and null are written as in JSON, so that no number is rounded.
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}, nil
	}
}

// readChildren reads the rest of an object or an array, up to its closing bracket, end. The
// children of a mapping are its keys and values in turn.
func readChildren(decoder *jsontext.Decoder, kind yaml.Kind, end jsontext.Kind) (*yaml.Node, error) {
	node := &yaml.Node{Kind: kind}
	for decoder.PeekKind() != end {
		child, err := readNode(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}

	// Skip the closing bracket.
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	return node, nil
}

var (
	// plainText matches text that may go without quotes: printable ASCII that begins with a letter
	// or a slash. Text that begins otherwise may be taken for a number or a date by some readers.
	plainText = text.Pattern(`^[A-Za-z/][ -~]*$`)

	// keyword matches the words that a reader of YAML 1.1 takes for a boolean or for null.
	keyword = text.Pattern(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// stringNode returns the node for a string. All but the plainest text gets double quotes, the only
// style that can escape control characters.
func stringNode(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if !plainText().MatchString(s) || keyword().MatchString(s) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
