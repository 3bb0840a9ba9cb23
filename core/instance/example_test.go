package instance_test

import (
	"fmt"

	"github.com/croftworks/croft/core/instance"
)

// A broker can use the owner's tags to list less.
func ExampleTags_Has() {
	owner := instance.Tags{instance.TagModel: "m1"}
	token := instance.NewToken()
	listed := instance.Instance{
		ID:   "i-1",
		Tags: instance.Tags{instance.TagModel: "m1", instance.TagToken: string(token)},
	}
	fmt.Println(listed.Tags.Has(owner), listed.Tags.Token() == token, listed.Power == instance.On)
	// Output: true true true
}
