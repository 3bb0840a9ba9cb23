package listener

import (
	"crypto/tls"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/internal/transport"
)

// greet has a client greet a server behind the limiter. It returns how long the server waited for a
// slot, and the error of that wait.
func greet(t *testing.T, limiter handshakeLimiter, protocol string) (time.Duration, error) {
	clientEnd, serverEnd := net.Pipe()
	defer func() { require.NoError(t, clientEnd.Close()) }()
	client := tls.Client(clientEnd, &tls.Config{ServerName: "croft", NextProtos: []string{protocol}})
	go func() { _ = client.HandshakeContext(t.Context()) }()

	var waitErr error
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		_, waitErr = limiter.awaitSlot(hello)
		return nil, waitErr
	}}
	began := time.Now()
	// The handshake fails in any case, since the server has no certificate.
	_ = tls.Server(&limitedConn{Conn: serverEnd, limiter: limiter}, config).HandshakeContext(t.Context())
	return time.Since(began), waitErr
}

func TestOnlyAgentsWaitForAHandshakeSlotAndNoneKeepsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := make(handshakeLimiter, 1)
		waited, err := greet(t, limiter, transport.AgentProtocol)
		require.NoError(t, err)
		assert.Zero(t, waited)
		assert.Empty(t, limiter, "the slot is given back")

		limiter <- struct{}{}
		waited, err = greet(t, limiter, "h2")
		require.NoError(t, err)
		assert.Zero(t, waited, "a user does not wait")

		waited, err = greet(t, limiter, transport.AgentProtocol)
		require.Error(t, err)
		assert.Equal(t, transport.HandshakeQueueTimeout, waited)
		assert.Len(t, limiter, 1, "an agent that got no slot gives none back")
	})
}

func TestOnLoopbackTheFirstByteDecidesAndASilentClientHoldsNobodyUp(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := New(tcp, &tls.Config{})
	dialAndSend := func(data string) net.Conn {
		conn, err := net.Dial("tcp", tcp.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, data)
		require.NoError(t, err)
		return conn
	}
	silent := dialAndSend("")

	require.NoError(t, dialAndSend("GET /").Close())
	plain, err := l.Accept()
	require.NoError(t, err)
	received, err := io.ReadAll(plain)
	require.NoError(t, err)
	assert.Equal(t, "GET /", string(received))
	require.NoError(t, plain.Close())

	dialAndSend("\x16")
	secure, err := l.Accept()
	require.NoError(t, err)
	assert.IsType(t, &tls.Conn{}, secure)
	require.NoError(t, secure.Close())

	require.NoError(t, l.Close())
	_, err = silent.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	_, err = l.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
}
