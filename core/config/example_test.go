package config_test

import (
	"fmt"

	"github.com/croftworks/croft/core/config"
)

func ExampleParseValues() {
	values, _ := config.ParseValues(map[string]string{"provisioner_harvest_mode": "ALL"})
	c, _ := values.Parse()
	fmt.Println(c.HarvestMode, c.HarvestMode.DestroysStrays(), c.Workers)

	_, err := config.ParseValues(map[string]string{"num-provision-workers": "0"})
	fmt.Println(err)
	// Output:
	// all true 16
	// bad value for num-provision-workers: "0" is not a whole number from 1 to 1000
}

func ExampleKey() {
	key := config.ProvisionTimeoutKey
	fmt.Println(key, key.Default(), "-", key.Doc())
	// Output: provision-timeout 10m - limit of one cloud call
}
