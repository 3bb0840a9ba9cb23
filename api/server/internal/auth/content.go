package auth

import (
	"cmp"
	"net/http"

	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// requestContent is what authorization and the audit log need from a request, whether that is the
// message of a call or a plain HTTP request.
type requestContent interface {
	// target says what the request is about.
	target() target

	// auditAction returns the action for the audit log, given the one in the route's rule.
	auditAction(ruleAction string) string

	// auditDetail describes the request on one line, without its secrets.
	auditDetail() string
}

// A target is the model or the job that a request names.
type target struct {
	kind targetKind

	// name is a model's name or UUID, or a job's id, as the request has it.
	name string
}

type targetKind int

const (
	noTarget targetKind = iota
	modelTarget
	jobTarget

	// knownModelTarget is a model whose name needs no lookup, such as one that the request is to create.
	knownModelTarget
)

// rpcContent is the message of a unary call, or the first message of a stream.
type rpcContent struct {
	message proto.Message
}

func (c rpcContent) target() target {
	switch message := c.message.(type) {
	case *croftv1.ApplyRequest:
		return target{kind: modelTarget, name: cmp.Or(message.GetFleet().GetModel(), model.DefaultName)}
	case *croftv1.AddModelRequest:
		return target{kind: knownModelTarget, name: message.GetName()}
	case interface{ GetModel() string }:
		return target{kind: modelTarget, name: message.GetModel()}
	case interface{ GetId() string }:
		// Only the requests about a job have a field "id".
		return target{kind: jobTarget, name: message.GetId()}
	}
	return target{kind: noTarget}
}

// auditAction tells apart the commands that share a call.
func (c rpcContent) auditAction(ruleAction string) string {
	switch message := c.message.(type) {
	case *croftv1.SetModelPausedRequest:
		if message.GetPaused() {
			return "model pause"
		}
		return "model resume"
	case *croftv1.SetPowerRequest:
		return "machine " + text.Line(message.GetAction())
	case *croftv1.ExecRequest:
		if message.GetPool() != "" {
			return "run"
		}
		if message.GetCommand().GetSsh() || message.GetCommand().GetLogin() {
			return "ssh"
		}
	case *croftv1.ApplyStackRequest:
		if message.GetOptions().GetDestroy() {
			return "stack destroy"
		}
	}
	return ruleAction
}

func (c rpcContent) auditDetail() string {
	if _, isApply := c.message.(*croftv1.ApplyRequest); isApply {
		// A whole fleet would say little. State fills in what the apply has changed.
		return ""
	}
	return text.Line(text.Mask(describeMessage(c.message.ProtoReflect())))
}

// httpContent is a request on a plain HTTP route. Only its method and its path are looked at.
type httpContent struct {
	request *http.Request
}

func (c httpContent) target() target {
	if name := c.request.PathValue("model"); name != "" {
		return target{kind: modelTarget, name: name}
	}
	if id := c.request.PathValue("job"); id != "" {
		return target{kind: jobTarget, name: id}
	}
	return target{kind: noTarget}
}

func (httpContent) auditAction(ruleAction string) string { return ruleAction }

// auditDetail leaves out the query and the body, since nothing says which parts of them are secret.
func (c httpContent) auditDetail() string {
	return text.Line(text.Mask(c.request.Method + " " + c.request.URL.Path))
}
