package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

func (s controllerService) ListAudit(ctx context.Context, r *croftv1.ListAuditRequest) (*croftv1.ListAuditResponse, error) {
	limit, err := parseLimit(r.GetLimit(), state.MaxAudit)
	if err != nil {
		return nil, err
	}
	deeds, err := s.config.State.Audit(ctx, state.AuditFilter{Token: r.GetToken(), Model: r.GetModel(), Since: wire.DecodeTime(r.GetSince()), Limit: limit})
	return &croftv1.ListAuditResponse{Entries: wire.Each(deeds, func(d access.AuditEntry) *croftv1.AuditEntry {
		return &croftv1.AuditEntry{Time: wire.EncodeTime(d.Time), Token: d.Token, From: d.From, Action: d.Action, Model: d.Model, Detail: d.Detail}
	})}, err
}

// parseLimit reads how many of the latest a list is to have.
func parseLimit(asked int32, most int) (int, error) {
	limit := int(cmp.Or(asked, 100))
	if limit < 0 || limit > most {
		return 0, invalid(errors.Errorf("the limit of this list is from 1 to %d", most))
	}
	return limit, nil
}

// actionOf tells apart the commands that share a call.
func actionOf(r rule, request any) string {
	switch request := request.(type) {
	case *croftv1.SetModelPausedRequest:
		if request.GetPaused() {
			return "model pause"
		}
	case *croftv1.ApplyStackRequest:
		if request.GetOptions().GetDestroy() {
			return "stack destroy"
		}
	}
	return r.action
}

// describe puts a request on one line. Of a field that may hold a secret, it gives only the keys.
func describe(request proto.Message) string {
	if _, applies := request.(*croftv1.ApplyRequest); applies {
		return "" // state says what it changed
	}
	return text.Line(text.Mask(describeFields(request.ProtoReflect())))
}

// untoldFields say nothing about what a call did.
var untoldFields = []protoreflect.Name{"request_id", "model", "shown", "shown_count"}

func describeFields(m protoreflect.Message) string {
	var words []string
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len(); i++ {
		field := fields.Get(i)
		// A count of 0 is as telling as any other.
		wanted := m.Has(field) || (field.Name() == "count" && !field.HasPresence())
		if wanted && field.Kind() != protoreflect.BytesKind && !slices.Contains(untoldFields, field.Name()) {
			words = append(words, string(field.Name())+"="+describeField(field, m.Get(field)))
		}
	}
	return strings.Join(words, " ")
}

func describeField(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	const enough = 100
	options, _ := field.Options().(*descriptorpb.FieldOptions)
	secret := options.GetDebugRedact()
	var parts []string
	switch {
	case field.IsMap():
		value.Map().Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
			parts = append(parts, key.String()+"="+describeValue(value, secret))
			return true
		})
		slices.Sort(parts)
		return "{" + strings.Join(parts, " ") + "}"
	case field.IsList():
		for i := range min(value.List().Len(), enough) {
			parts = append(parts, describeValue(value.List().Get(i), secret))
		}
		return strings.Join(parts, ",")
	}
	return describeValue(value, secret)
}

func describeValue(value protoreflect.Value, secret bool) string {
	m, nested := value.Interface().(protoreflect.Message)
	switch {
	case secret:
		return "***"
	case !nested:
		return fmt.Sprint(value.Interface())
	}
	switch known := m.Interface().(type) {
	case *timestamppb.Timestamp:
		return known.AsTime().Format(time.RFC3339)
	case *croftv1.ExecCommand:
		return strings.Join(known.GetArgs()[:min(1, len(known.GetArgs()))], "") // the arguments may be secret
	}
	return "{" + describeFields(m) + "}"
}
