package provisioner

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
)

func TestOnlyAFailureThatMayBeTheMachinesOwnCostsARetry(t *testing.T) {
	for _, test := range []struct {
		given, want      environs.ErrorKind
		owner            machine.Owner
		costs, allAtOnce bool
	}{
		{given: environs.Unclassified, want: environs.Unclassified, costs: true},
		{given: "of a later release", want: environs.Unclassified, costs: true},
		{given: environs.Permanent, want: environs.Permanent, costs: true},
		{given: environs.Capacity, want: environs.Capacity},
		{given: environs.Throttled, want: environs.Throttled, allAtOnce: true},
		{given: environs.Credential, owner: machine.CloudOwner, want: environs.Credential, allAtOnce: true},
		{given: environs.Credential, owner: "3/oci", want: environs.Unclassified, costs: true},
	} {
		err := errors.Annotate(&environs.Error{Kind: test.given, NothingCreated: true, Err: errors.New("no")}, "start")
		failed := newFailure(err, test.owner, nil)

		assert.Equal(t, test.want, failed.kind, "%+v", test)
		assert.Equal(t, test.costs, failed.costsRetry(), "%+v", test)
		assert.Equal(t, test.allAtOnce, failed.concernsAllCalls(), "%+v", test)
		assert.True(t, failed.nothingCreated)
	}
}

func TestAFailuresCauseIsOneLineWithoutSecretsAndNeverEmpty(t *testing.T) {
	causeOf := func(err error) string { return newFailure(err, machine.CloudOwner, []string{"hunter2-secret"}).cause }

	assert.Equal(t, "two lines", causeOf(errors.New("two\nlines")))
	assert.NotContains(t, causeOf(errors.New("bad key hunter2-secret")), "hunter2")
	assert.Equal(t, "the cloud gave no reason", causeOf(errors.New(" ")))
	assert.Equal(t, "calls are slowed, because the cloud throttles them: 429",
		causeOf(&environs.Error{Kind: environs.Throttled, Err: errors.New("429")}))
}
