package peer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
)

func TestDiscoveryHasEachPeersAddressOnce(t *testing.T) {
	controller := launch.Controller{Addresses: []string{"old"}, CACert: "ca"}

	discovery := peer.NewDiscovery(controller, [][]string{{"balancer", "a"}, {"balancer", "b"}})

	assert.Equal(t, launch.Controller{Addresses: []string{"balancer", "a", "b"}, CACert: "ca"}, discovery.Controller)
}

func TestWithoutPeersEveryAgentGetsTheControllersOwnAddresses(t *testing.T) {
	controller := launch.Controller{Addresses: []string{"a"}}
	assert.Equal(t, controller, peer.Discovery{Controller: controller}.For("7"))
}

func TestAgentsSpreadOverThePeersAndKnowThemAll(t *testing.T) {
	discovery := peer.NewDiscovery(launch.Controller{}, [][]string{{"a"}, {"b"}})

	firstTries := map[string]int{}
	for n := range int64(100) {
		addresses := discovery.For(machine.NewID(n)).Addresses
		assert.ElementsMatch(t, []string{"a", "b"}, addresses)
		firstTries[addresses[0]]++
	}
	assert.InDelta(t, 50, firstTries["a"], 15)
}
