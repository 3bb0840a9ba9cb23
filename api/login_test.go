package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
)

func TestOnlyAWholeLoginIsParsed(t *testing.T) {
	login := api.Login{Addresses: []string{"a:1", "b:2"}, CAFingerprint: "9f86d0", Secret: "s3cr3t"}
	encoded := login.Encode()
	parsed, err := api.ParseLogin(" " + encoded + "\n")
	require.NoError(t, err)
	assert.Equal(t, login, parsed)

	incomplete := []string{
		encoded + "!",
		encoded[len("croft1_"):],
		api.Login{CAFingerprint: "9f86d0", Secret: "s3cr3t"}.Encode(),
		api.Login{Addresses: login.Addresses, Secret: "s3cr3t"}.Encode(),
		api.Login{Addresses: login.Addresses, CAFingerprint: "9f86d0"}.Encode(),
	}
	for length := range len(encoded) {
		incomplete = append(incomplete, encoded[:length])
	}
	for _, word := range incomplete {
		_, err := api.ParseLogin(word)
		assert.EqualError(t, err, "this is not a whole login; one is a single word that begins croft1_", word)
	}
}
