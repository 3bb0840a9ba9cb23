package brokertest_test

import (
	"testing"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/brokertest"
)

// Put this in a test of your provider. It starts real instances.
func ExampleRun() {
	var provider environs.Provider // yours

	// This function is the body of your test.
	_ = func(t *testing.T) {
		cloudConfig := environs.Config{Settings: model.Settings{"region": "north"}, Model: config.Default()}
		brokertest.Run(t, brokertest.Config{
			Provider: provider,
			Open:     environs.OpenParams{Config: cloudConfig},
			Lag:      10 * time.Second,
		})
	}
}
