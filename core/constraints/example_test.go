package constraints_test

import (
	"fmt"

	"github.com/croftworks/croft/core/constraints"
)

func ExampleParse() {
	v, _ := constraints.Parse("mem=1.5g cores=2 zones=a,b")
	fmt.Println(v.Cores, v.Mem.Bytes(), v.Zones)
	fmt.Println(v)
	// Output:
	// 2 1610612736 [a b]
	// cores=2 mem=1536M zones=a,b
}

func ExampleParseSize() {
	size, _ := constraints.ParseSize("4GB")
	fmt.Println(size, size == 4*constraints.GiB)
	// Output: 4G true
}
