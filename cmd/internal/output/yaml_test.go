package output_test

import (
	"reflect"
	"strings"
	"testing"
	"unicode"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/croftworks/croft/cmd/internal/output"
)

func TestYAMLReadsBackAsTheSameData(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\x1b[31m", "\r", "\t", "\n", " ", "\x00", "\x7f", "\u0085", "\u009b", "\u2028", "\ufeff", "é", "😀",
		"a", ": ", " #", "-", "<<", "'", `"`, `\`, "null", "~", "1", "0x1", "---", "2030-01-31",
	})
	texts := rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		data := map[string]any{texts.Draw(t, "key"): []any{texts.Draw(t, "text"), 7, true, nil, []any{}, map[string]any{}}}
		var written strings.Builder
		if err := output.Encode(&written, output.AsYAML, data); err != nil {
			t.Fatal(err)
		}
		if strings.ContainsFunc(written.String(), func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Fatalf("it has a control character: %q", written.String())
		}
		var read map[string]any
		if err := yaml.Unmarshal([]byte(written.String()), &read); err != nil || !reflect.DeepEqual(read, data) {
			t.Fatalf("%q reads back as %q: %v", written.String(), read, err)
		}
	})
}

func TestYAMLQuotesWhatAnOlderReaderWouldTakeForAnotherType(t *testing.T) {
	var written strings.Builder
	data := output.Object{"all": []any{"off", "1:30", "running", uint64(1) << 63}}
	if err := output.Encode(&written, output.AsYAML, data); err != nil {
		t.Fatal(err)
	}
	if want := "all:\n- \"off\"\n- \"1:30\"\n- running\n- 9223372036854775808\n"; written.String() != want {
		t.Errorf("got %q, want %q", written.String(), want)
	}
}
