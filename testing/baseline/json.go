package baseline

import (
	"cmp"
	"reflect"
	"strings"
	"time"
)

// StoredJSON returns a fact for each field that a T has in JSON. The facts begin with label
// and not with the name of T, which is not stored and so may change.
func StoredJSON[T any](label string) []string {
	return fields(label, reflect.TypeFor[T]())
}

// JSON returns a fact for each field that some values have in JSON.
func JSON(values ...any) (facts []string) {
	for _, value := range values {
		facts = append(facts, fields(reflect.TypeOf(value).String(), reflect.TypeOf(value))...)
	}
	return facts
}

func fields(path string, t reflect.Type) (facts []string) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return fields(path, t.Elem())
	case kind == reflect.Slice || kind == reflect.Map:
		return fields(path+"["+kind.String()+"]", t.Elem())
	case kind != reflect.Struct || t == reflect.TypeFor[time.Time]():
		return []string{path + " " + kind.String()}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			facts = append(facts, fields(path, field.Type)...)
		case field.IsExported() && name != "-":
			facts = append(facts, fields(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return facts
}
