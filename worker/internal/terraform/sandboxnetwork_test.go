package terraform

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASandboxMayReachItsExecutorsProxy(t *testing.T) {
	for value, want := range map[string][]string{
		"":                               nil,
		"http://localhost:3128":          {"localhost:3128"},
		"127.0.0.1:3128":                 {"127.0.0.1:3128"},
		"https://user:secret@proxy.test": {"proxy.test:443"},
		"socks5://127.0.0.1":             {"127.0.0.1:1080"},
		"http://%":                       nil,
	} {
		env := map[string]string{"https_proxy": value}
		assert.Equal(t, want, proxyAddresses(func(name string) string { return env[name] }), value)
	}
}
