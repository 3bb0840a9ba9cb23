package machine_test

import (
	"fmt"
	"slices"

	"github.com/croftworks/croft/core/machine"
)

func ExampleID() {
	id, _ := machine.ParseID("3/oci/0")
	fmt.Println(id.Host(), id.Owner(), id.Owner().ContainerType())
	// Output: 3 3/oci oci
}

func ExampleCompare() {
	ids := []machine.ID{"10", "2/oci/0", "2"}
	slices.SortFunc(ids, machine.Compare)
	fmt.Println(ids)
	// Output: [2 2/oci/0 10]
}

func ExampleParsePlacement() {
	p, _ := machine.ParsePlacement("lxd:3")
	fmt.Println(p.Type, p.Host)
	// Output: lxd 3
}
