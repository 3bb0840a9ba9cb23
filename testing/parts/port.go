package parts

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// FreePort returns a port of loopback that nothing listens on. The port is below the range that the
// kernel hands out by itself, so it stays free while its server restarts.
func FreePort() (string, error) {
	var lastErr error
	for range 100 {
		port := strconv.Itoa(20_000 + rand.N(10_000))
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil {
			lastErr = err
			continue
		}
		return port, listener.Close()
	}
	return "", lastErr
}
