package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
)

func TestAUserListReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{
		"s1\ns2\n",
		"s1\ns2",
		"\ufeffs1\r\ns2\r\n",
		"# The class\n\n s1 \t\ns2 # late\n\n",
		"\xff\xfes\x001\x00\r\x00\n\x00s\x002\x00",
	} {
		users, err := access.ParseUserList("class.txt", []byte(saved))
		require.NoError(t, err, "%q", saved)
		assert.Equal(t, []string{"s1", "s2"}, users, "%q", saved)
	}
}

func TestABadUserListIsRefusedWithItsLine(t *testing.T) {
	for saved, want := range map[string]string{
		"s1\ns2\ns1\n":     "class.txt:3: s1 is on line 1 too",
		"s1\nS1\n":         "class.txt:2: S1 is on line 1 too",
		"Name,Email\n":     "put one name on each line",
		"# Nobody yet\n\n": "class.txt names no user",
	} {
		_, err := access.ParseUserList("class.txt", []byte(saved))
		assert.ErrorContains(t, err, want)
	}
}
