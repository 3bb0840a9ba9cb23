package baseline_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "github.com/croftworks/croft/api/croftv1" // This registers the descriptors.
	"github.com/croftworks/croft/testing/baseline"
)

func TestAPIKeepsWorking(t *testing.T) {
	var facts []string
	protoregistry.GlobalFiles.RangeFilesByPackage("croft.v1", func(file protoreflect.FileDescriptor) bool {
		facts = append(facts, messageFacts(file.Messages())...)
		facts = append(facts, serviceFacts(file.Services())...)
		assert.Zerof(t, file.Enums().Len(), "%s has an enum; use a string, which an earlier release can carry", file.Path())
		return true
	})
	baseline.Check(t, "protobuf", facts)
}

// serviceFacts returns the signature of each method of the services.
func serviceFacts(services protoreflect.ServiceDescriptors) []string {
	var facts []string
	for i := range services.Len() {
		methods := services.Get(i).Methods()
		for j := range methods.Len() {
			facts = append(facts, methodFact(methods.Get(j)))
		}
	}
	return facts
}

// methodFact returns a method's signature.
func methodFact(method protoreflect.MethodDescriptor) string {
	input := string(method.Input().Name())
	if method.IsStreamingClient() {
		input = "stream " + input
	}
	output := string(method.Output().Name())
	if method.IsStreamingServer() {
		output = "stream " + output
	}
	return fmt.Sprintf("rpc %s(%s) %s", method.FullName(), input, output)
}

// messageFacts returns a fact for each message and each of its fields. It includes nested messages.
func messageFacts(messages protoreflect.MessageDescriptors) []string {
	var facts []string
	for i := range messages.Len() {
		message := messages.Get(i)
		facts = append(facts, "message "+string(message.FullName()))
		facts = append(facts, messageFacts(message.Messages())...)

		fields := message.Fields()
		for j := range fields.Len() {
			facts = append(facts, fieldFact(fields.Get(j)))
		}
	}
	return facts
}

// fieldFact returns a field's name, number, type and name in JSON.
func fieldFact(field protoreflect.FieldDescriptor) string {
	fieldType := field.Kind().String()
	if field.Message() != nil {
		fieldType = string(field.Message().FullName())
	}

	// An optional field is in a oneof of its own, so that case must come first.
	oneof := field.ContainingOneof()
	switch {
	case field.HasOptionalKeyword():
		fieldType = "optional " + fieldType
	case oneof != nil:
		fieldType += " in " + string(oneof.Name())
	case field.Cardinality() == protoreflect.Repeated:
		fieldType = "repeated " + fieldType
	}
	return fmt.Sprintf("field %s = %d, %s, JSON %s", field.FullName(), field.Number(), fieldType, field.JSONName())
}
