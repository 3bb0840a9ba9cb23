package terraform

import (
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// actionOpen opens an ephemeral resource. The library of the plan's format does not know it.
const actionOpen tfjson.Action = "open"

// The lists of actions for which the library of the plan's format has no method.
var (
	onlyOpen         = tfjson.Actions{actionOpen}
	forgetThenCreate = tfjson.Actions{tfjson.ActionForget, tfjson.ActionCreate}
	createThenForget = tfjson.Actions{tfjson.ActionCreate, tfjson.ActionForget}
)

// A heading is the first line of a resource in a diff: a symbol before the resource's address,
// and a phrase after it, as in "+ vm.a will be created".
type heading struct {
	symbol string
	phrase string
}

var (
	createHeading  = heading{symbol: "+", phrase: "will be created"}
	destroyHeading = heading{symbol: "-", phrase: "will be destroyed"}
)

// headingOf says what a plan does to a resource. If it does nothing, changes is false.
func headingOf(resource *tfjson.ResourceChange) (_ heading, changes bool) {
	if resource.Change == nil {
		return heading{}, false
	}
	actions := resource.Change.Actions
	if slices.Equal(actions, onlyOpen) {
		// Opening an ephemeral resource changes nothing, and the engine does not list it either.
		return heading{}, false
	}

	relocation := importOrMove(resource)
	switch {
	case !actions.NoOp():
		return headingOfActions(actions, relocation), true
	case relocation != "":
		return heading{symbol: "=", phrase: "will be " + relocation}, true
	default:
		return heading{}, false
	}
}

// importOrMove says how a resource comes to its address: "imported", "moved from ADDRESS", or ""
// for neither.
func importOrMove(resource *tfjson.ResourceChange) string {
	switch {
	case resource.Change.Importing != nil:
		return "imported"
	case resource.PreviousAddress != "" && resource.PreviousAddress != resource.Address:
		return "moved from " + resource.PreviousAddress
	default:
		return ""
	}
}

// headingOfActions words any actions but no-op. relocation is the result of importOrMove.
func headingOfActions(actions tfjson.Actions, relocation string) heading {
	const replacedAndForgotten = "replaced, and the old object is forgotten and not destroyed"
	willBe := "will be "
	if relocation != "" {
		willBe += relocation + " and "
	}

	switch {
	case actions.Create():
		return createHeading
	case actions.Delete():
		return destroyHeading
	case actions.DestroyBeforeCreate():
		return heading{symbol: "-/+", phrase: willBe + "replaced"}
	case actions.CreateBeforeDestroy():
		return heading{symbol: "+/-", phrase: willBe + "replaced"}
	case actions.Update():
		return heading{symbol: "~", phrase: willBe + "changed"}
	case actions.Read():
		return heading{symbol: "<=", phrase: "will be read"}
	case actions.Forget():
		return heading{symbol: ".", phrase: "will no longer be managed, and is not destroyed"}
	case slices.Equal(actions, forgetThenCreate):
		return heading{symbol: "./+", phrase: willBe + replacedAndForgotten}
	case slices.Equal(actions, createThenForget):
		return heading{symbol: "+/.", phrase: willBe + replacedAndForgotten}
	default:
		return heading{symbol: "?", phrase: fmt.Sprintf("has the unknown action %q; see the plan's JSON", actions)}
	}
}
