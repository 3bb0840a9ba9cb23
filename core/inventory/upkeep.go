package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/usage"
)

// A pool's upkeep is all of its keys that are stored and sent as one map of texts. A controller refuses a
// request with a key that it does not know there, so no key is ever ignored.

// PriceOptions has the key of a pool that sets its Price.
var PriceOptions = option.Table[usage.Price]{{
	Name:  "price",
	Doc:   "What one of its machines costs for an hour, for croft usage.",
	Field: func(price *usage.Price) option.Value { return price },
}}

// volumePrefix comes before the path of each volume, and the value is the volume's scope.
const volumePrefix = "volumes."

const (
	claimsPrefix       = "claims."
	envFromPrefix      = "env-from."
	settingsFromPrefix = "settings-from."
)

// EncodeUpkeep returns the pool's ReplacementPolicy, Price, Volumes, Claims, Scale and Forge, and the outputs that it takes.
func (p Pool) EncodeUpkeep() map[string]string {
	keys := ReplacementOptions.Encode(p.ReplacementPolicy)
	PriceOptions.EncodeInto(keys, "", p.Price)
	for _, volume := range p.Volumes {
		keys[volumePrefix+volume.Path] = volume.Scope.String()
	}
	if p.Claims != nil {
		ClaimOptions.EncodeInto(keys, claimsPrefix, *p.Claims)
	}
	for name, ref := range p.EnvFrom {
		keys[envFromPrefix+name] = string(ref)
	}
	for name, ref := range p.SettingsFrom {
		keys[settingsFromPrefix+name] = string(ref)
	}
	keys = scale.AddKeys(keys, p.Scale)
	return ci.AddKeys(keys, p.Forge)
}

// DecodeUpkeep is the reverse of EncodeUpkeep, for what was stored. It skips the keys of a later release.
func (p *Pool) DecodeUpkeep(keys map[string]string) error {
	rest, err := p.cutNestedKeys(keys)
	if err != nil {
		return err
	}
	p.ReplacementPolicy, err = ReplacementOptions.Decode(rest)
	return err
}

// ParseUpkeep is the reverse of EncodeUpkeep, for what a user has sent. It refuses a key that it does not know.
func (p *Pool) ParseUpkeep(keys map[string]string) error {
	rest, err := p.cutNestedKeys(keys)
	if err != nil {
		return err
	}
	p.ReplacementPolicy, err = ReplacementOptions.Parse(rest)
	return err
}

// cutNestedKeys reads all but the keys of the ReplacementPolicy, and returns those that it has not read.
func (p *Pool) cutNestedKeys(keys map[string]string) (rest map[string]string, err error) {
	p.Scale, rest, err = scale.CutKeys(keys)
	if err != nil {
		return nil, err
	}
	p.Forge, rest, err = ci.CutKeys(rest)
	if err != nil {
		return nil, err
	}
	rest = maps.Clone(rest)
	p.Price, _, err = PriceOptions.Cut(rest, "")
	if err != nil {
		return nil, err
	}

	claims, hasClaims, err := ClaimOptions.Cut(rest, claimsPrefix)
	if err != nil {
		return nil, err
	}
	p.Claims = nil
	if hasClaims {
		p.Claims = &claims
	}

	p.EnvFrom, err = cutOutputRefs(rest, envFromPrefix)
	if err != nil {
		return nil, err
	}
	p.SettingsFrom, err = cutOutputRefs(rest, settingsFromPrefix)
	if err != nil {
		return nil, err
	}

	p.Volumes = nil
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		path, isVolume := strings.CutPrefix(key, volumePrefix)
		if !isVolume {
			continue
		}
		volume := Volume{Path: path}
		if err := volume.Scope.Set(rest[key]); err != nil {
			return nil, err
		}
		p.Volumes = append(p.Volumes, volume)
		delete(rest, key)
	}
	return rest, nil
}
