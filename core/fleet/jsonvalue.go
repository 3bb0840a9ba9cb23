package fleet

import (
	"encoding/json"

	"github.com/croftworks/croft/core/text"
)

// A jsonValue is nil, a bool, a json.Number, a string, or a list or a map of such values.
type jsonValue any

// exactNumber matches a number that an engine turns back into the very same text.
var exactNumber = text.Pattern(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$`)

// asJSONValue returns a node as the value of a variable.
//
// An engine converts between strings, numbers and booleans as a variable's type asks. So text is taken for
// a number or a boolean only where that loses nothing: 1.10 and 007 stay strings, and so does "no".
func (n *node) asJSONValue() jsonValue {
	switch n.shape {
	case nullShape:
		return nil
	case listShape:
		list := make([]jsonValue, len(n.items))
		for i, item := range n.items {
			list[i] = item.asJSONValue()
		}
		return list
	case mapShape:
		object := make(map[string]jsonValue, len(n.pairs))
		for _, p := range n.pairs {
			object[p.key.scalar] = p.value.asJSONValue()
		}
		return object
	default:
		return n.scalarAsJSONValue()
	}
}

func (n *node) scalarAsJSONValue() jsonValue {
	switch {
	case !n.looksTyped:
		return n.scalar
	case n.scalar == "true":
		return true
	case n.scalar == "false":
		return false
	case exactNumber().MatchString(n.scalar):
		return json.Number(n.scalar)
	default:
		return n.scalar
	}
}
