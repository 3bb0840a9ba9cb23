package terraform

import (
	"maps"
	"slices"
	"strconv"

	tfjson "github.com/hashicorp/terraform-json"
)

// jsonValue is JSON that was decoded without a schema: nil, a bool, a string, a json.Number,
// a jsonList or a jsonObject.
type (
	jsonValue  = any
	jsonList   = []jsonValue
	jsonObject = map[string]jsonValue
)

// A valueChange is one value of a plan, before and after the apply.
type valueChange struct {
	before, after jsonValue

	// The marks are trees with the shape of the value that they describe. A true in such a tree
	// marks that part of the value, and all that is inside the part.
	unknownMarks         jsonValue
	beforeSensitiveMarks jsonValue
	afterSensitiveMarks  jsonValue
}

func newValueChange(change *tfjson.Change) valueChange {
	return valueChange{
		before:               change.Before,
		after:                change.After,
		unknownMarks:         change.AfterUnknown,
		beforeSensitiveMarks: change.BeforeSensitive,
		afterSensitiveMarks:  change.AfterSensitive,
	}
}

// isUnknown reports whether the whole new value will only be known after the apply.
func (v valueChange) isUnknown() bool {
	return v.unknownMarks == true
}

// isSensitive reports whether the whole value is sensitive on either side. Both sides are then
// hidden, since the one may be much like the other.
func (v valueChange) isSensitive() bool {
	return v.beforeSensitiveMarks == true || v.afterSensitiveMarks == true
}

// changesShape reports whether the value is on both sides, and is a list or an object on only one
// of them. That can happen where a schema allows any type, as for an output.
func (v valueChange) changesShape() bool {
	if v.before == nil || v.after == nil {
		return false
	}
	_, wasList := v.before.(jsonList)
	_, isList := v.after.(jsonList)
	_, wasObject := v.before.(jsonObject)
	_, isObject := v.after.(jsonObject)
	return wasList != isList || wasObject != isObject
}

// split returns the change as two: the removal of the old value, and the addition of the new.
func (v valueChange) split() (removal, addition valueChange) {
	removal = v
	removal.after = nil
	removal.unknownMarks = nil

	addition = v
	addition.before = nil
	return removal, addition
}

// child returns the change of an object's attribute, or of a list's element by its decimal index.
func (v valueChange) child(key string) valueChange {
	return valueChange{
		before:               childValue(v.before, key),
		after:                childValue(v.after, key),
		unknownMarks:         childMarks(v.unknownMarks, key),
		beforeSensitiveMarks: childMarks(v.beforeSensitiveMarks, key),
		afterSensitiveMarks:  childMarks(v.afterSensitiveMarks, key),
	}
}

// childValue returns nil if the parent has no such child.
func childValue(parent jsonValue, key string) jsonValue {
	switch parent := parent.(type) {
	case jsonObject:
		return parent[key]
	case jsonList:
		index, err := strconv.Atoi(key)
		if err == nil && index >= 0 && index < len(parent) {
			return parent[index]
		}
	}
	return nil
}

func childMarks(parentMarks jsonValue, key string) jsonValue {
	if parentMarks == true {
		return true // A mark on the whole is a mark on each part.
	}
	return childValue(parentMarks, key)
}

// listIndexes returns the index of every element that the value has on either side, in decimal.
func (v valueChange) listIndexes() []string {
	length := 0
	for _, tree := range v.treesWithChildren() {
		list, _ := tree.(jsonList)
		length = max(length, len(list))
	}

	indexes := make([]string, length)
	for i := range indexes {
		indexes[i] = strconv.Itoa(i)
	}
	return indexes
}

// objectKeys returns the sorted keys of every attribute that the value has on either side.
func (v valueChange) objectKeys() []string {
	merged := jsonObject{}
	for _, tree := range v.treesWithChildren() {
		object, _ := tree.(jsonObject)
		maps.Copy(merged, object)
	}
	return slices.Sorted(maps.Keys(merged))
}

// treesWithChildren returns the trees that may name a child of the value. A new child that is
// unknown appears only among the marks.
func (v valueChange) treesWithChildren() []jsonValue {
	return []jsonValue{v.before, v.after, v.unknownMarks}
}
