package wire_test

import (
	"testing"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/config"
)

func TestAnAgentPassesOverWhatOnlyALaterControllerKnows(t *testing.T) {
	self, err := wire.DecodeSelf(&croftv1.GetSelfResponse{
		Terms:   map[string]string{"on-exit": "hibernate", "warm-up": "1m", "drain-timeout": "7s"},
		Machine: &croftv1.Record{Machine: &croftv1.Machine{Id: "3", Constraints: "cores=2 gpus=1"}},
	})
	if err != nil || self.Instructions.DrainTimeout != 7*time.Second || self.Machine.Constraints.Cores != 2 {
		t.Errorf("%+v, %v", self, err)
	}
	c, err := wire.DecodeValues(map[string]string{"num-container-provision-workers": "5000", "sweep-interval": "9s", "colour": "red"}).Parse()
	if err != nil || c.SweepInterval != 9*time.Second || c.ContainerWorkers != config.Default().ContainerWorkers {
		t.Errorf("%+v, %v", c, err)
	}
}
