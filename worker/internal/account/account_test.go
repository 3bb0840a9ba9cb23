package account

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANumericUserNeedsNoEntry(t *testing.T) {
	for name, wantGID := range map[string]uint32{"987654321": 987654321, "987654321:42": 42} {
		account, err := LookUp(name)

		require.NoError(t, err)
		assert.EqualValues(t, 987654321, account.Credential.Uid)
		assert.Equal(t, wantGID, account.Credential.Gid)
		assert.Equal(t, map[string]string{"HOME": "/", "USER": "987654321", "LOGNAME": "987654321"}, account.Env)
	}
}

func TestTheAgentsOwnUserNeedsNoCredential(t *testing.T) {
	for _, name := range []string{"", strconv.Itoa(os.Geteuid())} {
		account, err := LookUp(name)
		require.NoError(t, err)
		assert.True(t, account.IsAgentsOwn())
	}
}
