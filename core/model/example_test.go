package model_test

import (
	"fmt"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// A broker merges a machine's settings into those of its cloud.
func ExampleSettings_With() {
	cloud := model.Settings{"region": "north", "spot": "false"}
	fmt.Println(cloud.With(machine.Overrides{"spot": "true"}))
	// Output: map[region:north spot:true]
}

func ExampleSecrets() {
	secrets := model.Secrets{"API_KEY": "s3cr3t"}
	fmt.Println(secrets, len(secrets["API_KEY"]))
	// Output: (1 secret keys) 6
}
