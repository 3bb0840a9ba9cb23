package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAVolumeThatMakesNoSenseIsRefused(t *testing.T) {
	assertRefused(t, map[string]string{
		withPool("volumes: [/cache]"):                                        "volumes must be a map",
		withPool("volumes: {/cache: }"):                                      "needs a scope",
		withPool("volumes: {cache: {scope: pool}}"):                          "give one absolute path",
		withPool("volumes: {/: {scope: pool}}"):                              "a volume cannot be at /",
		withPool("volumes: {/tmp/../proc/1: {scope: pool}}"):                 "needs /proc as it is",
		withPool("volumes: {/cache: {scope: pool}, /cache/: {scope: pool}}"): "/cache",
	})
}

func TestAChangeOfVolumesNamesEachThatItDeletes(t *testing.T) {
	live := livePool(t, "count: 0, volumes: {/a: {scope: pool}, /b: {scope: pool}}")

	respelled := mustParsePool(t, "count: 0, volumes: {/b/: {scope: pool}, /a: {scope: pool}}")
	assert.Equal(t, live.Volumes, respelled.Volumes)

	_, dropped := update(t, live, "count: 0, volumes: {/a: {scope: pool}}")
	assert.True(t, dropped.Destroys)
	assert.Equal(t, []string{"/b"}, dropped.DeletedVolumes)
}
