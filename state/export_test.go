package state

import (
	"reflect"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/state/internal/store"
	"github.com/croftworks/croft/testing/baseline"
)

// Statements returns the text of each statement that has been run.
func (st *State) Statements() []string {
	return st.db.Statements()
}

// CopiedTables are the tables that a backup has.
var CopiedTables = schema.CopiedTables

// StoredJSONFacts returns a fact for each key of the JSON that columns hold.
func StoredJSONFacts() []string {
	facts := factsOfObject("state.detail", bindMachineDetail(&machineRow{}))
	facts = append(facts, factsOfObject("state.detail.review", bindRemovalReview(&inventory.Review{}))...)
	facts = append(facts, baseline.StoredJSON[storedKind]("state.storedKind")...)
	facts = append(facts, baseline.StoredJSON[storedLine]("state.storedLine")...)
	return append(facts, baseline.StoredJSON[store.StoredNotice]("state.notice")...)
}

func factsOfObject(label string, bindings []store.Binding) []string {
	var facts []string
	for _, binding := range bindings {
		if _, nested := binding.Target().(store.OptionalObject); nested {
			continue
		}
		stored := reflect.TypeOf(binding.Target()).Elem()
		switch stored.String() {
		case "time.Time":
			stored = reflect.TypeFor[store.Timestamp]()
		case "constraints.Value":
			stored = reflect.TypeFor[string]()
		}
		facts = append(facts, baseline.FactsOf(label+"."+binding.Name(), stored)...)
	}
	return facts
}
