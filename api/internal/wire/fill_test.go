package wire_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/core/constraints"
)

// filled returns a T in which every exported field, at any depth, has a value that is not zero. So
// a conversion that drops a field shows, even if that field is added after the test was written.
// Numbers, strings and times all differ, so that two fields which are swapped show too.
func filled[T any](t *testing.T) T {
	var value T
	f := filler{t: t}
	f.fill(reflect.ValueOf(&value).Elem())
	return value
}

type filler struct {
	t *testing.T

	// count numbers the values that have been filled in.
	count int64
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	if special, ok := f.specialValue(v.Type()); ok {
		v.Set(reflect.ValueOf(special))
		return
	}

	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(strconv.FormatInt(f.count, 10))
	case v.CanInt():
		v.SetInt(f.count)
	case v.CanUint():
		v.SetUint(uint64(f.count))
	case kind == reflect.Pointer:
		v.Set(f.newFilled(v.Type().Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.Append(v, f.newFilled(v.Type().Elem())))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(f.newFilled(v.Type().Key()), f.newFilled(v.Type().Elem()))
	case kind == reflect.Struct:
		for field, fieldValue := range v.Fields() {
			if field.IsExported() {
				f.fill(fieldValue)
			}
		}
	default:
		f.t.Fatalf("the test cannot fill a %s", v.Type())
	}
}

func (f *filler) newFilled(of reflect.Type) reflect.Value {
	v := reflect.New(of).Elem()
	f.fill(v)
	return v
}

// specialValue returns a value for the types of which not every filling is valid.
func (f *filler) specialValue(of reflect.Type) (any, bool) {
	switch of {
	case reflect.TypeFor[time.Time]():
		return time.Unix(900_000_000+f.count, 0).UTC(), true
	case reflect.TypeFor[json.RawMessage]():
		return json.RawMessage(strconv.FormatInt(f.count, 10)), true
	case reflect.TypeFor[constraints.Value]():
		parsed, err := constraints.Parse("arch=arm64 cores=2")
		require.NoError(f.t, err)
		return parsed, true
	}
	return nil, false
}

// overTheWire returns a message as its receiver gets it.
func overTheWire[M proto.Message](t *testing.T, message M) M {
	data, err := proto.Marshal(message)
	require.NoError(t, err)
	received := message.ProtoReflect().New().Interface()
	require.NoError(t, proto.Unmarshal(data, received))
	return received.(M)
}
