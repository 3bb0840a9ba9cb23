package ec2_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// The tests of this file need answers that moto does not give, so they serve their own.

const (
	errorResponse = `<Response><Errors><Error><Code>%s</Code><Message>No.</Message></Error></Errors></Response>`

	// instancesResponse has a token for the next page, and the id of one stopped instance.
	instancesResponse = `<DescribeInstancesResponse><nextToken>%s</nextToken><reservationSet><item><instancesSet>
		<item><instanceId>%s</instanceId><instanceState><name>stopped</name></instanceState></item>
		</instancesSet></item></reservationSet></DescribeInstancesResponse>`
)

func openAgainst(t *testing.T, handler http.HandlerFunc, settings ...string) environs.Environ {
	isolateFromAWS(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return open(t, server.URL, settings...)
}

func refuseWith(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, errorResponse, code)
}

func TestAListHasEveryPage(t *testing.T) {
	environ := openAgainst(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("NextToken") == "" {
			_, _ = fmt.Fprintf(w, instancesResponse, "page-2", "i-1")
		} else {
			_, _ = fmt.Fprintf(w, instancesResponse, "", "i-2")
		}
	})
	listed, err := environ.Instances(t.Context())
	require.NoError(t, err)
	require.Len(t, listed, 2)
	assert.Equal(t, instance.ID("i-2"), listed[1].ID)
}

func TestAListThatLosesAPageFails(t *testing.T) {
	environ := openAgainst(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("NextToken") == "" {
			_, _ = fmt.Fprintf(w, instancesResponse, "page-2", "i-1")
		} else {
			refuseWith(w, http.StatusInternalServerError, "InternalError")
		}
	})
	listed, err := environ.Instances(t.Context())
	assert.Error(t, err)
	assert.Nil(t, listed)
}

func TestOnlyAnInstanceThatHasEndedHasAReason(t *testing.T) {
	environ := openAgainst(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "instance-id", r.FormValue("Filter.1.Name"))
		_, _ = fmt.Fprint(w, `<R><reservationSet><item><instancesSet>
			<item><instanceId>i-1</instanceId><instanceState><name>terminated</name></instanceState>
				<stateReason><message>Client.VolumeLimitExceeded: Volume limit exceeded</message></stateReason></item>
			<item><instanceId>i-2</instanceId><instanceState><name>stopped</name></instanceState>
				<stateReason><message>Client.UserInitiatedShutdown</message></stateReason></item>
			</instancesSet></item></reservationSet></R>`)
	})
	reasons, err := environ.(environs.EndReporter).EndReasons(t.Context(), []instance.ID{"i-1", "i-2", "i-3"})
	require.NoError(t, err)
	assert.Equal(t, map[instance.ID]string{"i-1": "Client.VolumeLimitExceeded: Volume limit exceeded"}, reasons)
}

func TestAConsoleWithoutLatestOutputGivesThatOfTheBoot(t *testing.T) {
	environ := openAgainst(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Latest") == "true" {
			refuseWith(w, http.StatusBadRequest, "UnsupportedOperation")
		} else {
			_, _ = fmt.Fprint(w, `<GetConsoleOutputResponse><output>Ym9vdGVk</output></GetConsoleOutputResponse>`)
		}
	})
	output, err := environ.(environs.ConsoleReader).Console(t.Context(), "i-1")
	require.NoError(t, err)
	assert.Equal(t, "booted", output)
}

func TestSecurityGroupsMustBeInTheVPCOfTheSubnets(t *testing.T) {
	for groupVPC, wantErr := range map[string]string{
		"vpc-2": "sg-1 is not in the VPC of subnet-1; set subnets to those of vpc-2",
		"vpc-1": "InvalidKeyPair.NotFound: No.", // the next check
	} {
		environ := openAgainst(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.FormValue("Action") {
			case "DescribeSubnets":
				_, _ = fmt.Fprint(w, `<R><subnetSet><item>
					<subnetId>subnet-1</subnetId><vpcId>vpc-1</vpcId></item></subnetSet></R>`)
			case "DescribeSecurityGroups":
				_, _ = fmt.Fprintf(w, `<R><securityGroupInfo><item>
					<groupId>sg-1</groupId><vpcId>%s</vpcId></item></securityGroupInfo></R>`, groupVPC)
			default:
				refuseWith(w, http.StatusBadRequest, "InvalidKeyPair.NotFound")
			}
		}, "security-groups=sg-1", "key-pair=ops")
		assert.EqualError(t, environ.(environs.Verifier).Verify(t.Context()), wantErr)
	}
}

func TestAnInstanceThatCannotBeTerminatedIsGoneOnlyIfItIsNotListed(t *testing.T) {
	environ := openAgainst(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("Action") == "TerminateInstances":
			refuseWith(w, http.StatusForbidden, "UnauthorizedOperation")
		case r.FormValue("Filter.1.Value.1") == "i-live":
			_, _ = fmt.Fprintf(w, instancesResponse, "", "i-live")
		}
	})
	assert.NoError(t, environ.DestroyInstances(t.Context(), []instance.ID{"i-gone", "i-also-gone"}))
	err := environ.DestroyInstances(t.Context(), []instance.ID{"i-gone", "i-live"})
	assert.EqualError(t, err, "UnauthorizedOperation: No.")
}
