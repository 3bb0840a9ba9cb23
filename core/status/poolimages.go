package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// describeMixedImages says if members that have the same base were made from different images, as after
// a tag has moved. Such members are not outdated, since their definition is the same. It returns "" if
// there are none.
func describeMixedImages(members []*Member) string {
	imagesByBase := map[string]map[string]bool{}
	for _, m := range members {
		if m.Life != machine.Alive || m.Instance.Image == "" {
			continue
		}
		if imagesByBase[m.Base] == nil {
			imagesByBase[m.Base] = map[string]bool{}
		}
		imagesByBase[m.Base][m.Instance.Image] = true
	}

	for _, base := range slices.Sorted(maps.Keys(imagesByBase)) {
		if count := len(imagesByBase[base]); count > 1 {
			return fmt.Sprintf("its machines differ: they have %s for %s, which has changed; croft pool roll gives all the latest",
				text.Count(count, "image digest"), cmp.Or(base, "the default base"))
		}
	}
	return ""
}
