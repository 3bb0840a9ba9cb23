package ci_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAForgesAddressHasItsPort(t *testing.T) {
	for url, want := range map[string]string{
		"https://git.test/acme":      "git.test:443",
		"http://git.test:/acme":      "git.test:80",
		"http://127.0.0.1:3000/acme": "127.0.0.1:3000",
		"https://[::1]/acme":         "[::1]:443",
	} {
		assert.Equal(t, want, gitea(url).Address())
	}
}
