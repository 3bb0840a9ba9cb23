package parts

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// FreePort returns a port of loopback that nothing listens on. The port is below the range that the
// kernel hands out by itself, so it stays free while its server restarts.
func FreePort() (string, error) {
	listener, err := HoldPort()
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String()) // A TCP address has a port.
	return port, listener.Close()
}

// HoldPort listens on a port such as FreePort returns, so that no other test can take it. Close the
// listener just before the port's server starts.
func HoldPort() (net.Listener, error) {
	var lastErr error
	for range 100 {
		port := strconv.Itoa(20_000 + rand.N(10_000))
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			return listener, nil
		}
		lastErr = err
	}
	return nil, lastErr
}
