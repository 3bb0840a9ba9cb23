package view

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/cmd/internal/output"
)

// noon is a time for tests, and is printed as 2030-01-31T12:00:00Z.
func noon() *timestamppb.Timestamp {
	return timestamppb.New(time.Date(2030, 1, 31, 13, 0, 0, 0, time.FixedZone("CET", 3600)))
}

var columnGap = regexp.MustCompile(`(\S)  +`)

// cellsOf returns text with a bar in the place of each gap between columns, so that a test can
// state the cells without counting spaces. It begins with a newline, as a raw string in a test does.
func cellsOf(text string) string {
	return "\n" + columnGap.ReplaceAllString(text, "$1|")
}

// printed returns the cellsOf what a function prints.
func printed(printTo func(io.Writer)) string {
	var written strings.Builder
	printTo(&written)
	return cellsOf(written.String())
}

func asJSON(t *testing.T, data any) string {
	t.Helper()
	var written strings.Builder
	require.NoError(t, output.Encode(&written, output.AsJSON.Streamed(), data))
	return written.String()
}
