package api

import (
	"context"
	"testing"
	"testing/synctest"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
)

// A namedRequest is a request for a procedure. Otherwise only a client can set that.
type namedRequest struct {
	connect.AnyRequest
	procedure string
}

func newRequest[Message any](method string, message *Message) namedRequest {
	return namedRequest{AnyRequest: connect.NewRequest(message), procedure: "/service/" + method}
}

func (r namedRequest) Spec() connect.Spec { return connect.Spec{Procedure: r.procedure} }

func TestOnlyARepeatableCallThatLostItsControllerIsRepeated(t *testing.T) {
	var (
		broken      = connect.NewError(connect.CodeInternal, assert.AnError)
		stopping    = connect.NewWireError(connect.CodeUnavailable, assert.AnError)
		refused     = connect.NewWireError(connect.CodeNotFound, assert.AnError)
		unreachable = &transport.DialError{Err: assert.AnError}

		get      = newRequest("GetStatus", &croftv1.GetStatusRequest{})
		list     = newRequest("ListJobs", &croftv1.ListJobsRequest{})
		remove   = newRequest("RemovePool", &croftv1.RemovePoolRequest{})
		add      = newRequest("AddMachines", &croftv1.AddMachinesRequest{})
		addOnce  = newRequest("AddMachines", &croftv1.AddMachinesRequest{RequestId: "once"})
		twoHosts = []string{"a:1", "b:1"}
	)

	for name, test := range map[string]struct {
		request   namedRequest
		addresses []string

		// outcomes has the result of each try that is to be made.
		outcomes []error
		want     error
	}{
		"a success":           {request: get, addresses: twoHosts, outcomes: []error{nil}},
		"a broken connection": {request: get, addresses: twoHosts, outcomes: []error{broken, nil}},
		"a controller's stop": {request: list, addresses: twoHosts, outcomes: []error{stopping, nil}},
		"a request id":        {request: addOnce, addresses: twoHosts, outcomes: []error{broken, nil}},
		"no request id":       {request: add, addresses: twoHosts, outcomes: []error{broken}, want: broken},
		"a change":            {request: remove, addresses: twoHosts, outcomes: []error{broken}, want: broken},
		"a refusal":           {request: get, addresses: twoHosts, outcomes: []error{refused}, want: refused},
		"one controller":      {request: get, addresses: twoHosts[:1], outcomes: []error{broken}, want: broken},
		"a call never sent":   {request: get, addresses: twoHosts, outcomes: []error{unreachable}, want: unreachable},
		"repeats never sent": {
			request:   addOnce,
			addresses: twoHosts,
			outcomes:  []error{broken, unreachable, unreachable, unreachable, unreachable},
			want:      broken,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			send := func(context.Context, connect.AnyRequest) (connect.AnyResponse, error) {
				tries++
				return nil, test.outcomes[min(tries, len(test.outcomes))-1]
			}
			_, err := failover{client: transport.NewClient(test.addresses, "", nil)}.call(t.Context(), send, test.request)
			assert.Equal(t, test.want, err, name)
			assert.Equal(t, len(test.outcomes), tries, name)
		})
	}
}
