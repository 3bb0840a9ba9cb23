package baseline_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/baseline"
)

func TestAPIKeepsWorking(t *testing.T) {
	var facts []string
	protoregistry.GlobalFiles.RangeFilesByPackage("croft.v1", func(file protoreflect.FileDescriptor) bool {
		facts = append(facts, messageFacts(file.Messages())...)
		for i := range file.Services().Len() {
			for j, methods := 0, file.Services().Get(i).Methods(); j < methods.Len(); j++ {
				m := methods.Get(j)
				stream := map[bool]string{true: "stream "}
				facts = append(facts, fmt.Sprintf("rpc %s(%s%s) %s%s", m.FullName(), stream[m.IsStreamingClient()], m.Input().Name(), stream[m.IsStreamingServer()], m.Output().Name()))
			}
		}
		if file.Enums().Len() > 0 {
			t.Errorf("%s has an enum; use a string, which an earlier release can carry", file.Path())
		}
		return true
	})
	baseline.Check(t, "protobuf", facts)
}

func messageFacts(messages protoreflect.MessageDescriptors) (facts []string) {
	for i := range messages.Len() {
		message := messages.Get(i)
		facts = append(append(facts, "message "+string(message.FullName())), messageFacts(message.Messages())...)
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			kind := field.Kind().String()
			if field.Message() != nil {
				kind = string(field.Message().FullName())
			}
			switch oneof := field.ContainingOneof(); {
			case field.HasOptionalKeyword():
				kind = "optional " + kind
			case oneof != nil:
				kind += " in " + string(oneof.Name())
			case field.Cardinality() == protoreflect.Repeated:
				kind = "repeated " + kind
			}
			facts = append(facts, fmt.Sprintf("field %s = %d, %s, JSON %s", field.FullName(), field.Number(), kind, field.JSONName()))
		}
	}
	return facts
}
