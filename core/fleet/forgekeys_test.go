package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/work"
)

func forgeWith(keys string) string {
	return "scale: {max: 1}, forge: {type: gitea, credential: token, " + keys + "}"
}

func TestAForgeTakesItsPoolsNameAsItsLabel(t *testing.T) {
	pool := mustParsePool(t, forgeWith("url: 'https://git.test/acme'"))

	assert.Equal(t, ci.Labels{pool.Name}, pool.Forge.Labels)
	assert.Equal(t, work.Replace, pool.OnExit)
}

func TestAForgeMeansTheSameHoweverItIsTyped(t *testing.T) {
	clean := mustParsePool(t, forgeWith("url: 'https://git.test/acme/app', labels: [big, linux]"))
	for _, keys := range []string{
		"url: 'https://Git.test/acme/app/', labels: [linux, big, linux]",
		"url: 'https://git.test/acme/app.git', labels: 'linux, big'",
		"url: ' https://git.test/acme/app?tab=readme#top', labels: linux big",
	} {
		assert.Equal(t, clean.Forge, mustParsePool(t, forgeWith(keys)).Forge, keys)
	}
}

func TestAForgeThatMakesNoSenseIsRefused(t *testing.T) {
	const url = "url: 'https://git.test/acme'"
	assertRefused(t, map[string]string{
		withPool("scale: {max: 1}, forge: {type: gitee}"):        `did you mean "gitea"`,
		withPool("scale: {max: 1}, forge: {" + url + "}"):        "forge needs a type",
		withPool(forgeWith("labels: a")):                         "forge needs a url",
		withPool(forgeWith("url: git.test/acme")):                "give the address of a page",
		withPool(forgeWith("url: 'https://me:secret@git.test'")): "the token belongs in the credential",
		withPool(forgeWith(url + ", labels: ['linux:host']")):    "a label is a bare name",
		withPool(forgeWith(url + ", labels: ['$(id)']")):         "is not a label",
		withPool(forgeWith(url + ", group: private")):            "group is only for",
		withPool(forgeWith(url + ", untagged: true")):            "untagged is only for",
		withPool(forgeWith(url) + ", run: serve"):                "in the place of run",
		withPool(forgeWith(url) + ", on-exit: restart"):          "each machine runs one job",
		withPool(forgeWith(url) + ", credentials: [token]"):      "which no machine may get",
	})
}
