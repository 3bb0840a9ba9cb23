package auth

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
)

// maxDescribedItems is how many items of a list the audit log gives.
const maxDescribedItems = 100

// undescribedFields say nothing of what a call did, or have a column of their own in the audit log.
var undescribedFields = []protoreflect.Name{"request_id", "model", "shown", "shown_count", "shown_losses"}

// describeOrigin says for the audit log where a call came from. Any caller can send the header that
// forwardedFor comes from, so it is given only if it is an IP address, and beside the real host.
func describeOrigin(remoteHost, forwardedFor string) string {
	origin, err := netip.ParseAddr(forwardedFor)
	if err != nil {
		return remoteHost
	}
	// The zone of an address can be any text.
	return remoteHost + " for " + origin.WithZone("").String()
}

// describeMessage gives a message's fields for the audit log, as NAME=VALUE with spaces between.
// The values of a field that is marked debug_redact in its proto file are given as ***.
func describeMessage(message protoreflect.Message) string {
	fields := message.Descriptor().Fields()
	var pairs []string
	for i := range fields.Len() {
		field := fields.Get(i)
		if isDescribed(message, field) {
			pairs = append(pairs, string(field.Name())+"="+describeField(field, message.Get(field)))
		}
	}
	return strings.Join(pairs, " ")
}

func isDescribed(message protoreflect.Message, field protoreflect.FieldDescriptor) bool {
	if field.Kind() == protoreflect.BytesKind || slices.Contains(undescribedFields, field.Name()) {
		return false
	}
	// To protobuf a plain count of 0 is absent, but it says as much as any other count.
	isPlainCount := field.Name() == "count" && !field.HasPresence()
	return message.Has(field) || isPlainCount
}

func describeField(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	options, _ := field.Options().(*descriptorpb.FieldOptions)
	isSecret := options.GetDebugRedact()
	switch {
	case field.IsMap():
		return describeMap(value.Map(), isSecret)
	case field.IsList():
		return describeList(value.List(), isSecret)
	}
	return describeValue(value, isSecret)
}

// describeMap gives a map's keys even if its values are secret.
func describeMap(entries protoreflect.Map, isSecret bool) string {
	var pairs []string
	for key, value := range entries.Range {
		pairs = append(pairs, key.String()+"="+describeValue(value, isSecret))
	}
	slices.Sort(pairs)
	return "{" + strings.Join(pairs, " ") + "}"
}

func describeList(list protoreflect.List, isSecret bool) string {
	var items []string
	for i := range min(list.Len(), maxDescribedItems) {
		items = append(items, describeValue(list.Get(i), isSecret))
	}
	return strings.Join(items, ",")
}

func describeValue(value protoreflect.Value, isSecret bool) string {
	if isSecret {
		return "***"
	}
	nested, isMessage := value.Interface().(protoreflect.Message)
	if !isMessage {
		return fmt.Sprint(value.Interface())
	}

	switch message := nested.Interface().(type) {
	case *timestamppb.Timestamp:
		return message.AsTime().Format(time.RFC3339)
	case *croftv1.ExecCommand:
		// Only the program is given, since its arguments may be secret.
		args := message.GetArgs()
		if len(args) == 0 {
			return ""
		}
		if message.GetLogin() && len(args) == 1 {
			return "a command line"
		}
		return args[0]
	}
	return "{" + describeMessage(nested) + "}"
}
