package output

import (
	"bufio"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"
)

const (
	// incompleteMark ends YAML that was cut short. Such text would otherwise parse as a shorter
	// document, but no reader accepts a quote that is never closed.
	incompleteMark = "\n\"this output is incomplete\n"

	// maxImplicitKey is the longest key that is written without a question mark. Readers refuse
	// very long ones.
	maxImplicitKey = 128

	yamlIndent = "  "
)

// writeYAML writes data as YAML. That is converted from JSON while the JSON is being encoded, so
// both have the same names, values and order, and neither is ever whole in memory.
func writeYAML(w io.Writer, data any) error {
	jsonReader, jsonWriter := io.Pipe()
	encoded := make(chan error, 1)
	go func() {
		err := writeJSON(jsonWriter, data, jsontext.Multiline(false))
		_ = jsonWriter.CloseWithError(err)
		encoded <- err
	}()

	decoder := jsontext.NewDecoder(jsonReader, jsontext.AllowInvalidUTF8(true))
	converter := yamlConverter{json: decoder, yaml: bufio.NewWriter(w)}
	convertErr := converter.convertValue(inLine, 0)

	// Closing the pipe stops an encoder that has more to write, if only its last newline.
	_ = jsonReader.Close()
	encodeErr := <-encoded
	if convertErr == nil {
		return errors.Trace(converter.yaml.Flush())
	}

	converter.write(incompleteMark)
	_ = converter.yaml.Flush()
	if encodeErr == nil || errors.Is(encodeErr, io.ErrClosedPipe) {
		return errors.Trace(convertErr)
	}
	// The encoder failed first, and its error says more.
	return encodeErr
}

// A yamlConverter reads JSON token by token, and writes it as YAML in block style.
type yamlConverter struct {
	json *jsontext.Decoder
	yaml *bufio.Writer
}

// A yamlPlace says what stands before a value on its line.
type yamlPlace int

const (
	// inLine is the start of the document, or the place after the dash of a list's item.
	inLine yamlPlace = iota

	// afterKey is the place after a key's colon.
	afterKey
)

// write leaves a failure to be reported by a later write, since the writer remembers it.
func (c yamlConverter) write(text string) {
	_, _ = c.yaml.WriteString(text)
}

// convertValue converts the next value, up to the end of its last line. Depth is how far the keys
// of an object would be indented in its place.
func (c yamlConverter) convertValue(place yamlPlace, depth int) error {
	token, err := c.json.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{':
		return c.convertObject(place, depth)
	case '[':
		return c.convertList(place, depth)
	case '"':
		return c.writeScalar(place, yamlString(token.String()))
	default:
		// Numbers, booleans and null are written as in JSON, so that no number is rounded.
		return c.writeScalar(place, token.String())
	}
}

func (c yamlConverter) writeScalar(place yamlPlace, scalar string) error {
	if place == afterKey {
		c.write(" ")
	}
	c.write(scalar)
	return c.yaml.WriteByte('\n')
}

// convertObject converts the rest of an object, whose opening brace has been read.
func (c yamlConverter) convertObject(place yamlPlace, depth int) error {
	count := 0
	for ; c.json.PeekKind() != '}'; count++ {
		token, err := c.json.ReadToken()
		if err != nil {
			return err
		}
		c.beginEntry(place, depth, count)
		c.writeKey(yamlString(token.String()), depth)
		if err := c.convertValue(afterKey, depth+1); err != nil {
			return err
		}
	}
	return c.endCollection(place, count, "{}")
}

func (c yamlConverter) writeKey(key string, depth int) {
	if len(key) > maxImplicitKey {
		key = "? " + key + "\n" + strings.Repeat(yamlIndent, depth)
	}
	c.write(key)
	c.write(":")
}

// convertList converts the rest of a list, whose opening bracket has been read.
func (c yamlConverter) convertList(place yamlPlace, depth int) error {
	if place == afterKey {
		depth-- // The dashes stand right below the key.
	}
	count := 0
	for ; c.json.PeekKind() != ']'; count++ {
		c.beginEntry(place, depth, count)
		c.write("- ")
		if err := c.convertValue(inLine, depth+1); err != nil {
			return err
		}
	}
	return c.endCollection(place, count, "[]")
}

// beginEntry moves to where the key or the dash with an index belongs.
func (c yamlConverter) beginEntry(place yamlPlace, depth, index int) {
	if index == 0 && place == inLine {
		return
	}
	if index == 0 {
		c.write("\n")
	}
	for range depth {
		c.write(yamlIndent)
	}
}

// endCollection reads the closing bracket of an object or a list that has had count entries.
func (c yamlConverter) endCollection(place yamlPlace, count int, ifEmpty string) error {
	if _, err := c.json.ReadToken(); err != nil {
		return err
	}
	if count == 0 {
		return c.writeScalar(place, ifEmpty)
	}
	return nil
}
