package launch_test

import (
	"fmt"

	"github.com/croftworks/croft/core/launch"
)

// A cloud's error may quote the request, and so the user data.
func ExampleScrub() {
	agent := launch.Agent{Machine: "3", JoinSecret: "s3cr3t"}
	fmt.Println(launch.Scrub("cannot boot with " + agent.UserData()))
	// Output: cannot boot with (user data)
}

func ExampleParseUname() {
	fmt.Println(launch.ParseUname("Linux", "aarch64"))
	// Output: linux/arm64
}
