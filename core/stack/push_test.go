package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStateIsReplacedOnlyByItselfOrALaterOneOfItsLineage(t *testing.T) {
	const resources = `"resources": [{"mode": "managed", "type": "vm", "name": "a", "instances": [{}]}]`
	current := mustParseState(t, `{"version": 4, "lineage": "l", "serial": 5, `+resources+`}`)
	check := func(next string) error { return current.CheckSuccessor(mustParseState(t, next)) }

	assert.NoError(t, current.CheckSuccessor(current))
	assert.NoError(t, check(`{"serial":5,"lineage":"l","version":4,`+resources+`}`))
	assert.NoError(t, check(`{"version": 4, "lineage": "l", "serial": 6}`))

	assert.ErrorContains(t, check(`{"version": 4, "lineage": "l", "serial": 5}`), "its serial, 5, is no higher")
	assert.ErrorContains(t, check(`{"version": 4, "lineage": "l", "serial": 4}`), "older than the current state")
	assert.ErrorContains(t, check(`{"version": 4, "lineage": "other", "serial": 9}`), "which has 1 resource")
}

func TestAStateWithoutResourcesIsReplacedByAnyOtherLineage(t *testing.T) {
	empty := mustParseState(t, `{"version": 4, "lineage": "l", "serial": 9}`)
	assert.NoError(t, empty.CheckSuccessor(mustParseState(t, `{"version": 4, "lineage": "other", "serial": 1}`)))
}
