// Package wire turns the values of core into protobuf messages, and back.
package wire

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/core/text"
)

// Each converts every item of a list.
func Each[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// TryEach converts every item of a list, and stops at the first error.
func TryEach[From, To any](items []From, convert func(From) (To, error)) ([]To, error) {
	var out []To
	for _, item := range items {
		converted, err := convert(item)
		if err != nil {
			return nil, err
		}
		out = append(out, converted)
	}
	return out, nil
}

// EncodeTime leaves the zero time unset.
func EncodeTime(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// DecodeTime converts a time, of which nil is the zero.
func DecodeTime(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

// EncodeCloud converts a cloud.
func EncodeCloud(c inventory.Cloud) *croftv1.Cloud {
	return &croftv1.Cloud{Name: c.Name, Type: string(c.Type), Credential: c.Credential, Settings: c.Settings, Controller: string(c.Controller)}
}

// DecodeCloud converts a cloud.
func DecodeCloud(c *croftv1.Cloud) inventory.Cloud {
	return inventory.Cloud{Name: c.GetName(), Type: model.CloudType(c.GetType()), Credential: c.GetCredential(), Settings: c.GetSettings(), Controller: peer.Name(c.GetController())}
}

// EncodeValues converts model config.
func EncodeValues(values config.Values) map[string]string {
	out := make(map[string]string, len(values))
	for key, value := range values {
		out[string(key)] = value
	}
	return out
}

// DecodeValues converts model config that a controller sent. What only a later release
// understands is left at its default.
func DecodeValues(pairs map[string]string) config.Values {
	out := make(config.Values, len(pairs))
	for key, value := range pairs {
		if _, err := (config.Values{config.Key(key): value}).Parse(); err == nil {
			out[config.Key(key)] = value
		}
	}
	return out
}

// A Spec is any message that says what is asked of a machine.
type Spec interface {
	GetConstraints() string
	GetBase() string
	GetSettings() map[string]string
}

// DecodeSpec checks what is asked of a machine.
func DecodeSpec(in Spec) (spec machine.Spec, err error) {
	spec = machine.Spec{Base: in.GetBase(), Settings: in.GetSettings()}
	if spec.Constraints, err = constraints.Parse(in.GetConstraints()); err != nil {
		return spec, err
	}
	return spec, spec.Validate()
}

// knownSpec converts a spec that a controller has checked. It passes over the constraints
// that only a later release knows.
func knownSpec(in Spec) machine.Spec {
	known := slices.DeleteFunc(strings.Fields(in.GetConstraints()), func(pair string) bool {
		_, err := constraints.Parse(pair)
		return err != nil
	})
	spec := machine.Spec{Base: in.GetBase(), Settings: in.GetSettings()}
	spec.Constraints, _ = constraints.Parse(strings.Join(known, " ")) // each has been read
	return spec
}

// EncodeReport converts a tree of workers.
func EncodeReport(w report.Worker) *croftv1.Worker {
	out := &croftv1.Worker{
		Name: w.Name, State: w.State, Restarts: int32(w.Restarts), LastError: text.Line(w.LastError),
		Gauges: map[string]int32{}, Workers: Each(w.Workers, EncodeReport),
	}
	for name, n := range w.Gauges {
		out.Gauges[name] = int32(n)
	}
	return out
}
