package state

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// KeySize is the length of Config.Key in bytes.
const KeySize = 32

// minSecretLength is the fewest bytes in a secret that an agent or an executor makes for itself.
const minSecretLength = 26

// A keyring has one key for each use, all derived from the controller's key.
type keyring struct {
	cipher    cipher.AEAD
	joinKey   []byte
	digestKey []byte
	sshSecret []byte
}

func deriveKeyring(controllerKey []byte) (keyring, error) {
	derived, err := hkdf.Key(sha256.New, controllerKey, nil, "croft state", 4*KeySize)
	if err != nil {
		return keyring{}, errors.Trace(err)
	}
	block, err := aes.NewCipher(derived[:KeySize])
	if err != nil {
		return keyring{}, errors.Trace(err)
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return keyring{}, errors.Trace(err)
	}
	return keyring{
		cipher:    gcm,
		joinKey:   derived[KeySize : 2*KeySize],
		digestKey: derived[2*KeySize : 3*KeySize],
		sshSecret: derived[3*KeySize:],
	}, nil
}

// seal encrypts data under a label that says where it is stored, such as "credential aws". The
// data only decrypts with the same label, so it cannot be moved to another row. That makes every
// label a part of the stored format.
func (k keyring) seal(label string, data []byte) []byte {
	return k.cipher.Seal(nil, nil, data, []byte(label))
}

func (k keyring) unseal(label string, sealed []byte) ([]byte, error) {
	data, err := k.cipher.Open(nil, nil, sealed, []byte(label))
	if err != nil {
		return nil, errors.Errorf("cannot decrypt %s: the controller's key is not the one that it was stored with", label)
	}
	return data, nil
}

// sealJSON seals the JSON of a value.
func (k keyring) sealJSON(label string, value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot encode %s", label)
	}
	return k.seal(label, data), nil
}

// unsealJSON decodes what sealJSON returned into the value that target points to.
func (k keyring) unsealJSON(label string, sealed []byte, target any) error {
	data, err := k.unseal(label, sealed)
	if err != nil {
		return err
	}
	return errors.Trace(json.Unmarshal(data, target))
}

// digest returns a keyed hash, by which a sealed value can be looked up and cannot be guessed.
func (k keyring) digest(value string) string {
	return signature(k.digestKey, value)
}

// joinSecret returns the secret with which the agent of one attempt joins. The secret is derived
// and not stored. So the same token always gives the same user data, and the database alone gives
// no secret.
func (k keyring) joinSecret(modelUUID model.UUID, id machine.ID, token instance.Token) string {
	return signature(k.joinKey, fmt.Sprintf("%s\n%s\n%s", modelUUID, id, token))
}

// sshKey returns the same key whenever it is asked for the same purpose.
func (k keyring) sshKey(purpose string) (ed25519.PrivateKey, error) {
	seed, err := hkdf.Expand(sha256.New, k.sshSecret, purpose, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

func signature(key []byte, message string) string {
	mac := hmac.New(sha256.New, key)
	_, _ = mac.Write([]byte(message)) // A hash never fails to write.
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// hashSecret returns what is stored of a secret. Secrets are random and long, so the hash need
// not be slow.
func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// hashSecretAsText is hashSecret for a text column.
func hashSecretAsText(secret string) string {
	return base64.RawURLEncoding.EncodeToString(hashSecret(secret))
}

// sameSecret compares two secrets in a time that tells nothing about where they differ.
func sameSecret(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}
