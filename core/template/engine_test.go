package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/template"
)

func tofu(version string) template.Engine {
	return template.Engine{Name: template.Tofu, Version: version}
}

func terraform(version string) template.Engine {
	return template.Engine{Name: template.Terraform, Version: version}
}

func TestAnEngineNeedsAnExactVersionThatIsNotTooOld(t *testing.T) {
	for _, engine := range []template.Engine{{}, tofu(""), tofu("1.6.0"), terraform("1.5.0"), tofu("9.0.0-rc1")} {
		assert.NoError(t, engine.Validate())
	}
	errorsByEngine := map[template.Engine]string{
		{Name: template.AnyEngine}: `"any" is not an engine`,
		{Version: "1.9.0"}:         "--engine-version needs --engine",
		tofu("1.9"):                "not an exact version",
		tofu("v1.9.0"):             "not an exact version",
		tofu("newest"):             "not an exact version",
		tofu("1.5.7"):              "tofu 1.5.7 is too old; the oldest that Croft runs is 1.6.0",
		terraform("1.4.7"):         "terraform 1.4.7 is too old; the oldest that Croft runs is 1.5.0",
	}
	for engine, want := range errorsByEngine {
		assert.ErrorContains(t, engine.Validate(), want)
	}
}

func TestOnlyAVersionAfterTheTestedOneIsUntested(t *testing.T) {
	assert.False(t, tofu("").Untested())
	assert.False(t, tofu("1.6.0").Untested())
	assert.False(t, tofu(template.Tofu.Tested()).Untested())
	assert.True(t, tofu("99.0.0").Untested())
}

func TestAnEmptyFieldOfAWishAllowsAnything(t *testing.T) {
	engine := tofu("1.9.0")

	assert.True(t, engine.Meets(template.Engine{}))
	assert.True(t, engine.Meets(tofu("")))
	assert.True(t, engine.Meets(tofu("1.9.0")))
	assert.False(t, engine.Meets(tofu("1.9.1")))
	assert.False(t, engine.Meets(terraform("")))
}

func TestAnEngineIsNamedAsFarAsItIsKnown(t *testing.T) {
	assert.Equal(t, "tofu or terraform", template.Engine{}.String())
	assert.Equal(t, "tofu", tofu("").String())
	assert.Equal(t, "terraform 1.9.8", terraform("1.9.8").String())
}
