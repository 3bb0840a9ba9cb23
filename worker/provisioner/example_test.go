package provisioner_test

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/worker/provisioner"
)

func ExampleRetryStrategy() {
	retry := provisioner.NewRetryStrategy(10*time.Second, 2)
	failure := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	fmt.Println(retry.Next(1, failure).Format(time.TimeOnly), retry.Exhausted(2), retry.Exhausted(3))
	// Output: 12:00:10 false true
}

// cmd.Main starts both kinds of provisioner, each in the only kind of agent that may run it.
func ExampleNewEnvironProvisioner() {
	_, err := provisioner.NewEnvironProvisioner(provisioner.Config{
		Agent: machine.ID("3").Tag(), Backend: struct{ provisioner.Backend }{}, Providers: make(environs.Providers, 1),
	})
	fmt.Println(err)
	// Output: environ provisioner in agent machine-3, which is no controller, not valid
}
