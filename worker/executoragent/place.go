package executoragent

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"github.com/croftworks/croft/worker/internal/privatefile"
)

// placeFile, in the work directory, has the random part of the directory's id.
const placeFile = "place"

// placeID returns the id of a work directory, which the API calls the executor's place. The id
// outlasts restarts, so the controller knows an executor that comes back to its unfinished jobs.
// The host's name and the path count too, so that a copy of the directory gets another id.
func placeID(hostname, dir string) (string, error) {
	newSalt := func() ([]byte, error) { return []byte(rand.Text()), nil }
	salt, err := privatefile.ReadOrCreate(filepath.Join(dir, placeFile), newSalt)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(hostname + "\n" + dir + "\n" + string(salt)))
	return hex.EncodeToString(sum[:6]), nil
}
