package logformat_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/logformat"
)

func TestALineHasItsTimeLevelModuleAndSubject(t *testing.T) {
	const text = "2000-01-01T00:00:00.000Z INFO    croft.test machine 3: first\n\tsecond\n"
	for format, want := range map[logformat.Format]string{
		"":             text,
		logformat.Text: text,
		logformat.JSON: `{"time":"2000-01-01T00:00:00.000Z","level":"info","module":"croft.test",` +
			`"subject":"machine 3","message":"first\nsecond"}` + "\n",
	} {
		// The clock of synctest begins at midnight on 1 January 2000.
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			logger := format.NewContext(&out, "machine 3").GetLogger("croft.test")
			logger.Debugf("this is below the default level")
			logger.Infof("first\nsecond")
			assert.Equal(t, want, out.String())
		})
	}
}

func TestTheFlagTakesOnlyTextAndJSON(t *testing.T) {
	var format logformat.Format
	require.NoError(t, format.Set("text"))
	require.NoError(t, format.Set("json"))
	require.EqualError(t, format.Set("yaml"), "choose from text, json")
	assert.Equal(t, "json", format.String())
}
