package config_test

import (
	"strings"
	"testing"

	"github.com/croftworks/croft/core/config"
)

func TestBadPairsAreRefusedWithWhatIsAllowed(t *testing.T) {
	for pair, want := range map[string]string{
		"num-provision-worker=1": `did you mean "num-provision-workers"`, "harvest-mode=all": `did you mean "provisioner-harvest-mode"`,
		"num-provision-workers=1001": "from 1 to 1000", "num-container-provision-workers=0": "from 1 to 100",
		"provisioner-harvest-mode=some": "destroyed, all, unknown, none", "sweep-interval=999ms": "between 1s and",
		"provision-retry-delay=10": "with a unit", "max-instances=-1": "from 0 up", "resource-tags=Croft-Owner=me": "reserved",
		"logging-config=<root>=LOUD": "TRACE, DEBUG",
	} {
		key, value, _ := strings.Cut(pair, "=")
		if _, err := config.ParseValues(map[string]string{key: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", pair, err)
		}
	}
}
