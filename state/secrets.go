package state

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// keys are derived from the controller's key, one for each use.
type keys struct {
	sealer cipher.AEAD
	join   []byte
	index  []byte
}

func deriveKeys(master []byte) (keys, error) {
	derived, err := hkdf.Key(sha256.New, master, nil, "croft state", 3*KeySize)
	if err != nil {
		return keys{}, errors.Trace(err)
	}
	block, err := aes.NewCipher(derived[:KeySize])
	if err != nil {
		return keys{}, errors.Trace(err)
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return keys{sealer: sealer, join: derived[KeySize : 2*KeySize], index: derived[2*KeySize:]}, errors.Trace(err)
}

// seal encrypts data for one place, so that it cannot be moved to another.
func (k keys) seal(place string, data []byte) []byte {
	return k.sealer.Seal(nil, nil, data, []byte(place))
}

func (k keys) unseal(place string, sealed []byte) ([]byte, error) {
	data, err := k.sealer.Open(nil, nil, sealed, []byte(place))
	if err != nil {
		return nil, errors.Errorf("cannot decrypt %s: the controller's key is not the one that it was stored with", place)
	}
	return data, nil
}

// sealJSON seals a value that always encodes.
func (k keys) sealJSON(place string, value any) []byte {
	data, _ := json.Marshal(value)
	return k.seal(place, data)
}

func (k keys) unsealJSON(place string, sealed []byte, value any) error {
	data, err := k.unseal(place, sealed)
	if err != nil {
		return err
	}
	return errors.Trace(json.Unmarshal(data, value))
}

// digest lets a sealed value be looked up, and not be guessed.
func (k keys) digest(value string) string {
	mac := hmac.New(sha256.New, k.index)
	_, _ = mac.Write([]byte(value))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// joinSecret is derived and not stored, so the same token always gives the same
// user data, and the database alone gives none.
func (k keys) joinSecret(uuid model.UUID, id machine.ID, token instance.Token) string {
	mac := hmac.New(sha256.New, k.join)
	_, _ = fmt.Fprintf(mac, "%s\n%s\n%s", uuid, id, token)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// hashSecret is what is stored of a secret. The secrets are random and long, so
// the hash need not be slow.
func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}
