package environs_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/environs"
)

func TestAnErrorHasTheMessageOfItsCause(t *testing.T) {
	cause := errors.New("no free host")
	assert.EqualError(t, &environs.Error{Kind: environs.Capacity, Err: cause}, "no free host")
	assert.EqualError(t, &environs.Unlisted{Zones: []string{"a"}, Err: cause}, "no free host")
}

func TestAnErrorWithoutACauseStillHasAMessage(t *testing.T) {
	assert.EqualError(t, &environs.Error{Kind: environs.Capacity}, "the cloud refused: capacity")
	assert.EqualError(t, &environs.Unlisted{Zones: []string{"a", "b"}}, "no answer from zones a, b")
}

func TestTheOutermostClassificationCounts(t *testing.T) {
	inner := &environs.Error{Kind: environs.Credential, NothingCreated: true}
	outer := &environs.Error{Kind: environs.Capacity, Err: inner}
	assert.Same(t, outer, environs.Classify(fmt.Errorf("zone a: %w", outer)))
}

func TestAPlainErrorIsUnclassifiedAndPromisesNothing(t *testing.T) {
	cause := errors.New("timed out")
	classified := environs.Classify(cause)
	assert.Equal(t, environs.Unclassified, classified.Kind)
	assert.False(t, classified.NothingCreated)
	assert.ErrorIs(t, classified, cause)
}
