package inventory

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Kind describes a pool's machines, or one sort of their containers: what they are, and what
// they do.
//
// A new key whose change must replace machines belongs in the Recipe or in the constraints, which
// both leave unset keys out of the Definition. Any other new key belongs in the RunPolicy.
type Kind struct {
	machine.Spec
	work.RunPolicy

	// Recipe can be large, so it is left empty in a pool that was read for a plan or for status.
	Recipe work.Recipe

	// Forge is nil unless the machines run the jobs of a forge. Containers have neither a forge nor volumes.
	Forge   *ci.Forge
	Volumes []Volume

	// Claims is nil unless users may claim the machines.
	Claims *ClaimPolicy

	// Definition is set by Pool.Normalize.
	Definition Definition
}

// HasWork reports whether the kind's machines are given any script or file.
func (k *Kind) HasWork() bool {
	return !k.Recipe.IsZero() || k.Forge != nil
}

// HasRun reports whether the kind's machines have a run script, which may be that of a forge's runner.
func (k *Kind) HasRun() bool {
	return k.Recipe.Run != "" || k.Forge != nil
}

// Definition is the digest of a kind's Spec, Recipe, Forge and Volumes. Each machine records the definition that
// it was made from, and is outdated once its pool has another.
type Definition string

// normalize refuses a kind that makes no sense, and sets its Definition.
func (k *Kind) normalize(isContainer bool) error {
	if err := k.Recipe.Normalize(); err != nil {
		return err
	}
	if k.OnExit == work.Replace && !k.HasRun() {
		return errors.New("on-exit: replace needs a script in run")
	}
	for _, name := range slices.Concat(k.Recipe.Credentials, k.Recipe.SetupCredentials) {
		if err := ValidateName("credential", name); err != nil {
			return err
		}
	}

	if err := normalizeVolumes(k.Volumes); err != nil {
		return err
	}

	// Never change or move one of these parts, and add one only if it is set: that would replace every machine of every pool.
	parts := []any{isContainer, k.Constraints.String(), k.Base, k.Settings.String(), k.Recipe}
	if k.Forge != nil {
		// No machine gets the forge's credential, so another credential replaces none.
		forge := *k.Forge
		forge.Credential = ""
		parts = append(parts, forge)
	}
	if k.Claims != nil {
		// A machine that has done other work must not be given to a user. The limits on claims replace none.
		parts = append(parts, "claims")
	}
	if len(k.Volumes) > 0 {
		parts = append(parts, k.Volumes)
	}
	definition, err := digest(parts...)
	if err != nil {
		return errors.Trace(err)
	}
	k.Definition = definition
	return nil
}

// digestSize is how many bytes of the hash a Definition keeps. They make 20 characters.
const digestSize = 15

// digest hashes its parts as one JSON array.
func digest(parts ...any) (Definition, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		return "", errors.Trace(err)
	}
	sum := hash.Sum(nil)
	return Definition(base64.RawURLEncoding.EncodeToString(sum[:digestSize])), nil
}
