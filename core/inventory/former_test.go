package inventory_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/croftworks/croft/core/inventory"
)

func TestFormerSecretsAreBoundedButNeverForgetWhatIsHeld(t *testing.T) {
	for name, c := range map[string]struct{ padding, most int }{"small": {padding: 0, most: 202}, "large": {padding: 96 << 10, most: 12}} {
		value := func(i int) string { return strconv.Itoa(i) + strings.Repeat("x", c.padding) }
		first := value(0)
		var former inventory.FormerSecrets
		for i := range 300 {
			former = former.With([]string{value(i)}, time.Unix(int64(i), 0), func(value string) bool { return value == first })
		}
		all := former.Since(time.Time{}, nil)
		if len(all) != c.most || all[0] != first || all[len(all)-1] != value(299) {
			t.Errorf("%s: %d are kept, want %d with the first and the last", name, len(all), c.most)
		}
	}
}

func TestFormerSecretsAreGivenFromATimeOnAndWithoutPlainValues(t *testing.T) {
	never := func(string) bool { return false }
	former := inventory.FormerSecrets{}.
		With([]string{"early", "renewed"}, time.Unix(1, 0), never).
		With([]string{"late", "renewed", "region", "late"}, time.Unix(2, 0), never)
	if got := former.Since(time.Unix(2, 0), []string{"region"}); !slices.Equal(got, []string{"late", "renewed"}) {
		t.Error(got)
	}
}
