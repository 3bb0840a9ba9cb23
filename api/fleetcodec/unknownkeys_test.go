package fleetcodec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/fleetcodec"
)

// What is stored is read leniently. A request must not be, or its sender would believe that the
// key is obeyed.
func TestARequestWithAnUnknownKeyIsRefusedWhereverTheKeyIs(t *testing.T) {
	unknown := map[string]string{"idle-after": "5m"}
	for name, spec := range map[string]*croftv1.PoolSpec{
		"in the replacement policy":   {Name: "web", Upkeep: unknown},
		"in the run policy":           {Name: "web", Terms: unknown},
		"in a container's run policy": {Name: "web", Containers: []*croftv1.ContainerSpec{{Count: 1, Terms: unknown}}},
	} {
		_, err := fleetcodec.DecodePool(spec)
		assert.ErrorContains(t, err, `unknown key "idle-after"`, name)
	}
}
