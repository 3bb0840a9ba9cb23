package logging

import (
	"testing"

	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANewConfigLeavesNothingOfTheOldOne(t *testing.T) {
	for wanted, want := range map[string]string{
		"":                  "<root>=INFO",
		"<root>=WARNING":    "<root>=WARNING",
		"croft.shell=DEBUG": "<root>=INFO;croft.shell=DEBUG",
		"croft.pool=ERROR":  "<root>=INFO;croft.pool=ERROR",
	} {
		logs := loggo.NewContext(loggo.ERROR)
		require.NoError(t, logs.ConfigureLoggers("croft.pool=TRACE"))
		wantedLevels, err := loggo.ParseConfigString(wanted)
		require.NoError(t, err)

		logs.ApplyConfig(replacementLevels(logs.Config(), wantedLevels))

		assert.Equal(t, want, logs.Config().String())
	}
}
