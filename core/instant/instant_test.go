package instant_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instant"
)

func TestLatestIsTheSameInAnyOrder(t *testing.T) {
	var never time.Time
	early := time.Unix(1, 0)
	late := time.Unix(2, 0)

	assert.Equal(t, early, instant.Latest(early))
	assert.Equal(t, late, instant.Latest(late, early, never))
	assert.Equal(t, late, instant.Latest(never, late, early))
	assert.Equal(t, late, instant.Latest(early, never, late))
}
