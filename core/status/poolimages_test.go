package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
)

func memberOn(base, digest string, life machine.Life) *Member {
	m := &Member{}
	m.Base = base
	m.Life = life
	m.Instance.Image = digest
	return m
}

func TestMembersDifferOnlyIfOneBaseHasGivenThemSeveralImages(t *testing.T) {
	members := []*Member{
		memberOn("runner:1", "sha256:aa", machine.Alive),
		memberOn("runner:1", "sha256:aa", machine.Alive),
		memberOn("runner:1", "", machine.Alive),
		memberOn("runner:1", "sha256:00", machine.Dying),
		memberOn("cache:1", "sha256:cc", machine.Alive),
	}
	assert.Empty(t, describeMixedImages(members))

	members = append(members, memberOn("runner:1", "sha256:bb", machine.Alive))
	assert.Contains(t, describeMixedImages(members), "they have 2 image digests for runner:1")
}
