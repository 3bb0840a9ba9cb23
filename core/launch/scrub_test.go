package launch_test

import (
	"encoding/base64"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/launch"
)

func TestScrubCutsOutUserDataInAnyForm(t *testing.T) {
	userData := launch.Agent{JoinSecret: "join-me"}.UserData()
	inBase64 := base64.StdEncoding.EncodeToString([]byte(userData))

	tests := map[string]struct{ said, want string }{
		"none":      {said: "no\ncapacity", want: "no capacity"},
		"whole":     {said: "bad " + userData + " here", want: "bad (user data) here"},
		"twice":     {said: userData + "and " + userData, want: "(user data) and (user data)"},
		"quoted":    {said: "bad " + strconv.Quote(userData) + " here", want: `bad "(user data)\n" here`},
		"cut short": {said: "cut " + userData[:200], want: "cut (user data)"},
		"base64":    {said: "in " + inBase64[:76] + "\n" + inBase64[76:] + ", sorry", want: "in (user data), sorry"},
	}
	for name, test := range tests {
		assert.Equal(t, test.want, launch.Scrub(test.said), name)
	}
}

func TestASecretIsScrubbedEvenIfAPartOfItIsColoured(t *testing.T) {
	const said = "key correct-\x1b[01;31mhorse\x1b[m\n\nis refused"

	assert.Equal(t, "key *** is refused", launch.Scrub(said, "correct-horse"))
	assert.Equal(t, []string{"key ***", "is refused"}, launch.ScrubLines(said, "correct-horse"))
}
