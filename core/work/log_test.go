package work_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/work"
)

func TestAnEmptyLineCountsTowardsTheLogToo(t *testing.T) {
	assert.Equal(t, 24, work.Line{}.Size())
	assert.Equal(t, 29, work.Line{Text: "hello"}.Size())
}

func TestSourcesAreInTheOrderInWhichTheyBegin(t *testing.T) {
	assert.Equal(t, []work.Source{"console", "agent", "setup", "run", "teardown"}, work.Sources())
}

func TestAScriptRunsFromItsBeginningToItsEnd(t *testing.T) {
	at := time.Unix(1, 0)
	assert.False(t, work.Progress{}.Running())
	assert.True(t, work.Progress{Begun: at}.Running())
	assert.False(t, work.Progress{Begun: at, Ended: at}.Running())
}
