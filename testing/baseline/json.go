package baseline

import (
	"cmp"
	"reflect"
	"strings"
	"time"
)

// StoredJSON returns a fact for each field that a T has in JSON. The facts begin with label, and
// not with the name of T, which is not stored and so may change.
func StoredJSON[T any](label string) []string {
	return FactsOf(label, reflect.TypeFor[T]())
}

// JSON is like StoredJSON for the types of some values, with their names as the labels.
func JSON(values ...any) []string {
	var facts []string
	for _, value := range values {
		t := reflect.TypeOf(value)
		facts = append(facts, FactsOf(t.String(), t)...)
	}
	return facts
}

// FactsOf returns the path and the kind of each plain value in the JSON of a type, such as
// "job.Line.text string".
func FactsOf(path string, t reflect.Type) []string {
	kind := t.Kind()
	switch {
	case kind == reflect.Pointer:
		return FactsOf(path, t.Elem())
	case kind == reflect.Slice || kind == reflect.Map:
		return FactsOf(path+"["+kind.String()+"]", t.Elem())
	case kind != reflect.Struct || t == reflect.TypeFor[time.Time]():
		return []string{path + " " + kind.String()}
	}

	var facts []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			// JSON has the fields of an embedded struct in the place of that struct.
			facts = append(facts, FactsOf(path, field.Type)...)
		case field.IsExported() && name != "-":
			facts = append(facts, FactsOf(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return facts
}
