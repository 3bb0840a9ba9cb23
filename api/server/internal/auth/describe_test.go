package auth

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
)

func TestTheAuditLogDescribesARequestWithoutItsSecrets(t *testing.T) {
	for want, request := range map[string]proto.Message{
		"pool=web count=0":        &croftv1.ScalePoolRequest{Model: "lab", Pool: "web", ShownCount: new(int32(3))},
		"machines=1,2 force=true": &croftv1.RemoveMachinesRequest{Machines: []string{"1", "2"}, Force: true},
		"machine=0 command=psql": &croftv1.ExecRequest{
			Machine: "0",
			Command: &croftv1.ExecCommand{Args: []string{"psql", "hunter2"}},
		},
		"name=aws secrets={A=*** B=***}": &croftv1.SetCredentialRequest{
			Name:    "aws",
			Secrets: map[string]string{"B": "hunter2", "A": "hunter2"},
		},
		"stack=net options={destroy=true}": &croftv1.ApplyStackRequest{
			RequestId: "an id",
			Stack:     "net",
			Options:   &croftv1.PlanOptions{Destroy: true},
		},
		"stack=net":                    &croftv1.PushStateRequest{Stack: "net", State: []byte("hunter2")},
		"expires=1970-01-01T00:00:01Z": &croftv1.CreateTokenRequest{Expires: timestamppb.New(time.Unix(1, 0))},
		"":                             &croftv1.ApplyRequest{Prune: true},
	} {
		assert.Equal(t, want, rpcContent{message: request}.auditDetail())
	}
}

func TestOnlyTheFirstHundredItemsOfAListAreDescribed(t *testing.T) {
	request := &croftv1.RemoveMachinesRequest{Machines: slices.Repeat([]string{"7"}, 101)}
	assert.Equal(t, 100, strings.Count(describeMessage(request.ProtoReflect()), "7"))
}

func TestCommandsThatShareACallHaveActionsOfTheirOwn(t *testing.T) {
	actionOf := func(request proto.Message) string { return rpcContent{message: request}.auditAction("the rule's") }
	destroy := &croftv1.PlanOptions{Destroy: true}

	assert.Equal(t, "model pause", actionOf(&croftv1.SetModelPausedRequest{Paused: true}))
	assert.Equal(t, "stack destroy", actionOf(&croftv1.ApplyStackRequest{Options: destroy}))
	assert.Equal(t, "model resume", actionOf(&croftv1.SetModelPausedRequest{}))
	assert.Equal(t, "the rule's", actionOf(&croftv1.ApplyStackRequest{}))
	assert.Equal(t, "the rule's", actionOf(&croftv1.PlanStackRequest{Options: destroy}))
}

func TestAForwardedAddressIsLoggedOnlyIfItIsAnAddress(t *testing.T) {
	for forwardedFor, want := range map[string]string{
		"":                  "10.0.0.1",
		"192.0.2.7":         "10.0.0.1 for 192.0.2.7",
		"fe80::1%any words": "10.0.0.1 for fe80::1",
		"any words":         "10.0.0.1",
	} {
		assert.Equal(t, want, describeOrigin("10.0.0.1", forwardedFor))
	}
}
