package terraform

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/property"
)

// valueGenerator makes random JSON values with their trees of sensitivity marks. Every scalar is
// a distinct string, so a test can tell which of them a diff shows.
type valueGenerator struct {
	random *rand.Rand

	// sensitiveOneIn is how rarely a value is marked. With 0, none is.
	sensitiveOneIn int

	public, sensitive []string
}

func (g *valueGenerator) generate(depth int, insideSensitive bool) (value, marks any) {
	marked := g.sensitiveOneIn > 0 && g.random.IntN(g.sensitiveOneIn) == 0
	sensitive := marked || insideSensitive

	switch shape := g.random.IntN(3); {
	case depth == 0 || shape == 0:
		value, marks = g.scalar(sensitive), false
	case shape == 1:
		value, marks = g.list(depth, sensitive)
	default:
		value, marks = g.object(depth, sensitive)
	}
	if marked {
		return value, true
	}
	return value, marks
}

func (g *valueGenerator) scalar(sensitive bool) string {
	scalar := fmt.Sprintf("value-%d-", len(g.public)+len(g.sensitive))
	if sensitive {
		g.sensitive = append(g.sensitive, scalar)
	} else {
		g.public = append(g.public, scalar)
	}
	return scalar
}

func (g *valueGenerator) list(depth int, sensitive bool) (values, marks []any) {
	length := g.random.IntN(4)
	values = make([]any, length)
	marks = make([]any, length)
	for i := range length {
		values[i], marks[i] = g.generate(depth-1, sensitive)
	}
	return values, marks
}

func (g *valueGenerator) object(depth int, sensitive bool) (values, marks map[string]any) {
	values = map[string]any{}
	marks = map[string]any{}
	for _, key := range []string{"a", "b", "0"} {
		if property.Bool(g.random) {
			values[key], marks[key] = g.generate(depth-1, sensitive)
		}
	}
	return values, marks
}

// diffOfOutput returns the diff of a plan that only changes one output.
func diffOfOutput(t *testing.T, change map[string]any) string {
	t.Helper()
	change["actions"] = []string{"update"}
	planJSON, err := json.Marshal(map[string]any{"output_changes": map[string]any{"o": change}})
	require.NoError(t, err)
	return mustParsePlan(t, string(planJSON)).Diff(false, unmasked)
}

func TestSecretsStayPutSinceNoSensitiveValueShowsInADiff(t *testing.T) {
	property.Check(t, 1000, func(random *rand.Rand) {
		generator := valueGenerator{random: random, sensitiveOneIn: 4}
		before, beforeMarks := generator.generate(3, false)
		after, afterMarks := generator.generate(3, false)

		diff := diffOfOutput(t, map[string]any{
			"before": before, "before_sensitive": beforeMarks,
			"after": after, "after_sensitive": afterMarks,
		})

		for _, secret := range generator.sensitive {
			assert.NotContains(t, diff, secret)
		}
	})
}

func TestEveryValueThatComesOrGoesShowsOnceInADiff(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		generator := valueGenerator{random: random}
		before, _ := generator.generate(3, false)
		after, _ := generator.generate(3, false)

		diff := diffOfOutput(t, map[string]any{"before": before, "after": after})

		for _, scalar := range generator.public {
			assert.Equal(t, 1, strings.Count(diff, scalar), "%s in:\n%s", scalar, diff)
		}
	})
}

func TestEqualValuesGiveNoChange(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		generator := valueGenerator{random: random, sensitiveOneIn: 4}
		value, marks := generator.generate(3, false)
		markedSide := property.Pick(random, "before_sensitive", "after_sensitive")

		assert.Empty(t, diffOfOutput(t, map[string]any{"before": value, "after": value, markedSide: marks}))
	})
}

func TestRemovingAValueMirrorsAddingIt(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		generator := valueGenerator{random: random, sensitiveOneIn: 4}
		value, marks := generator.generate(3, false)

		added := diffOfOutput(t, map[string]any{"after": value, "after_sensitive": marks})
		removed := diffOfOutput(t, map[string]any{"before": value, "before_sensitive": marks})

		assert.Equal(t, strings.ReplaceAll(added, "  + ", "  - "), removed)
		for _, scalar := range generator.public {
			assert.Equal(t, 1, strings.Count(added, scalar), added)
		}
	})
}
