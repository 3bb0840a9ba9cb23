package cmd_test

import (
	"github.com/croftworks/croft/cmd"
	"github.com/croftworks/croft/environs"
)

// This program is a whole croft. The folder examples/provider has one with a cloud of its own.
func ExampleMain() {
	var own []environs.Provider
	cmd.Main(own...)
}
