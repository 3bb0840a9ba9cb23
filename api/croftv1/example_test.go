package croftv1_test

import (
	"fmt"
	"log"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/croftworks/croft/api/croftv1"
)

// What croft status --format json prints is a Status.
func ExampleStatus() {
	printed := `{"machines": [{"id": "0", "agent": {"status": "started"}, "from_a_later_release": true}]}`
	var status croftv1.Status
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal([]byte(printed), &status); err != nil {
		log.Fatal(err)
	}
	for _, m := range status.GetMachines() {
		fmt.Println(m.GetId(), m.GetAgent().GetStatus())
	}
	// Output: 0 started
}
