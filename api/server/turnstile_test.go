package server

import (
	"cmp"
	"crypto/tls"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/croftworks/croft/api/internal/transport"
)

func TestOnlyAgentsQueueForAHandshakeAndNoneHoldsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := make(turnstile, 1)
		// greet returns how long the server took over its part of a handshake.
		greet := func(protocols ...string) (time.Duration, error) {
			near, far := net.Pipe()
			client := tls.Client(near, &tls.Config{ServerName: "croft", NextProtos: protocols})
			go func() { _ = client.HandshakeContext(t.Context()) }()
			began, err := time.Now(), error(nil)
			_ = tls.Server(&turningConn{Conn: far, turnstile: gate}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
				_, err = gate.await(hello)
				return nil, err
			}}).HandshakeContext(t.Context()) // it has no certificate
			return time.Since(began), cmp.Or(err, near.Close())
		}
		if took, err := greet(transport.AgentProtocol); took != 0 || err != nil || len(gate) != 0 {
			t.Errorf("the first agent took %v, %v, and left %d turns taken", took, err, len(gate))
		}
		gate <- struct{}{}
		if took, err := greet("h2"); took != 0 || err != nil {
			t.Errorf("a user took %v, %v", took, err)
		}
		if took, err := greet(transport.AgentProtocol); took != transport.AgentQueue || err == nil || len(gate) != 1 {
			t.Errorf("an agent behind another took %v, %v", took, err)
		}
	})
}
