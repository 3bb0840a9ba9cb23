package output

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
)

func encode(t *testing.T, format Format, data any) string {
	t.Helper()
	var written strings.Builder
	require.NoError(t, Encode(&written, format, data))
	return written.String()
}

func TestEachFormatHasSortedKeysAndEndsInANewline(t *testing.T) {
	data := Object{"b": 2, "a": "one"}

	assert.Equal(t, "{\n  \"a\": \"one\",\n  \"b\": 2\n}\n", encode(t, AsJSON, data))
	assert.Equal(t, `{"a":"one","b":2}`+"\n", encode(t, AsJSON.Streamed(), data))
	assert.Equal(t, "a: one\nb: 2\n", encode(t, AsYAML, data))
}

func TestOnlyJSONChangesWhenItIsStreamed(t *testing.T) {
	assert.Equal(t, AsTable, AsTable.Streamed())
	assert.Equal(t, AsYAML, AsYAML.Streamed())
}

func TestUserCanChooseOnlyTheListedFormats(t *testing.T) {
	var format Format
	for _, name := range []string{"table", "json", "yaml"} {
		require.NoError(t, format.Set(name))
		assert.Equal(t, name, format.String())
	}
	for _, name := range []string{"", "JSON", string(asJSONLine)} {
		assert.EqualError(t, format.Set(name), "choose from table, json, yaml")
	}
}

func TestMessageHasTheAPIsNamesAndAllFieldsButUnsetOptionalOnes(t *testing.T) {
	want := `{"machine": "3", "pool": "", "instance": "", "kept": false, "ends": [], "busy": false, "volumes": []}`
	assert.JSONEq(t, want, encode(t, AsJSON, &croftv1.Removal{Machine: "3"}))

	withOptional := encode(t, AsJSON, &croftv1.Removal{EndsWork: new(false)})
	assert.Contains(t, withOptional, `"ends_work": false`)
}

func TestNoMessagesEncodeAsAnEmptyList(t *testing.T) {
	assert.JSONEq(t, `{"pools": []}`, encode(t, AsJSON, List[*croftv1.Pool]("pools", nil)))
}

func TestFieldsOfAMessageCanBeAddedToAndDropped(t *testing.T) {
	data := Fields(&croftv1.Engine{Name: "tofu", Version: "1.9.0"}).Without("version").With("count", 2)
	assert.JSONEq(t, `{"name": "tofu", "count": 2}`, encode(t, AsJSON, data))
}

func TestDataThatCannotBeEncodedIsAnError(t *testing.T) {
	for _, format := range []Format{AsJSON, AsYAML} {
		assert.Error(t, Encode(&strings.Builder{}, format, make(chan int)))
	}
}
