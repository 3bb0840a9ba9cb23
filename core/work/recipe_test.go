package work_test

import (
	"encoding/json"
	"io/fs"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
)

func TestRecipesThatMeanTheSameAreEqualOnceNormalized(t *testing.T) {
	want := work.Recipe{
		Files:            []work.File{{Path: "/etc/motd", Mode: 0o644}, {Path: "bin/run", Mode: 0o755}},
		Setup:            "one\ntwo",
		Run:              "serve",
		Credentials:      []string{"a", "b"},
		SetupCredentials: []string{"c", "d"},
	}
	for _, root := range []string{"", "root", "0"} {
		recipe := work.Recipe{
			Files:            []work.File{{Path: "./bin//run", Mode: fs.ModeSetuid | 0o755}, {Path: "/etc/motd/", Mode: 0o644}},
			Setup:            "one\r\ntwo\r\n",
			Run:              "  serve\n",
			User:             root,
			Credentials:      []string{"b", "a", "b"},
			SetupCredentials: []string{"d", "c", "c"},
		}
		require.NoError(t, recipe.Normalize())
		assert.Equal(t, want, recipe)
	}
}

func withFiles(paths ...string) work.Recipe {
	var recipe work.Recipe
	for _, path := range paths {
		recipe.Files = append(recipe.Files, work.File{Path: path})
	}
	return recipe
}

func TestARecipeThatNoMachineCouldFollowIsRefused(t *testing.T) {
	for _, test := range []struct {
		recipe work.Recipe
		want   string
	}{
		{recipe: work.Recipe{Setup: "a\x00"}, want: "a script is text"},
		{recipe: work.Recipe{Run: "a\x00"}, want: "a script is text"},
		{recipe: work.Recipe{User: "a b"}, want: `user "a b" is neither a name, nor UID or UID:GID`},
		{recipe: work.Recipe{Env: map[string]string{"1A": ""}}, want: `"1A" is not a name for an environment variable`},
		{recipe: work.Recipe{Env: map[string]string{"CROFT_POOL": ""}}, want: "CROFT_POOL is set by Croft"},
		{recipe: work.Recipe{Env: map[string]string{"CROFT_DIR": ""}}, want: "CROFT_DIR is set by Croft"},
		{recipe: work.Recipe{Env: map[string]string{"A": "\x00"}}, want: "the value of A is not text"},
		{recipe: withFiles(""), want: "is no destination"},
		{recipe: withFiles("~/a"), want: "is no destination"},
		{recipe: withFiles("a/../b"), want: "is no destination"},
		{recipe: withFiles("a\nb"), want: `"a b" is no destination; give a path below $CROFT_DIR`},
		{recipe: withFiles("a", "./a"), want: `files has "a" twice`},
		{recipe: withFiles("."), want: "as the name of no file"},
		{recipe: withFiles("/"), want: "as the name of no file"},
		{recipe: withFiles("a/b/c", "a"), want: `files has "a" as a file and as a directory`},
		{recipe: withFiles("/a/b/c", "/a/b"), want: `files has "/a/b" as a file and as a directory`},
	} {
		assert.ErrorContains(t, test.recipe.Normalize(), test.want)
	}
}

func TestARecipeMayReachEachLimitButNotPassIt(t *testing.T) {
	for message, test := range map[string]struct {
		limit  int
		recipe func(size int) work.Recipe
	}{
		"at most 64 KiB": {limit: 64 << 10, recipe: func(size int) work.Recipe {
			return work.Recipe{Run: work.Script(strings.Repeat("x", size))}
		}},
		"env has more than 96 KiB": {limit: 96 << 10, recipe: func(size int) work.Recipe {
			return work.Recipe{Env: map[string]string{"A": "x", "B": strings.Repeat("x", size-3)}}
		}},
		"or 4 MiB": {limit: 4 << 20, recipe: func(size int) work.Recipe {
			recipe := withFiles("a", "b")
			recipe.Files[0].Content = make([]byte, 1)
			recipe.Files[1].Content = make([]byte, size-1)
			return recipe
		}},
		"more than 1000 files": {limit: 1000, recipe: func(size int) work.Recipe {
			paths := make([]string, size)
			for i := range paths {
				paths[i] = strconv.Itoa(i)
			}
			return withFiles(paths...)
		}},
	} {
		atLimit := test.recipe(test.limit)
		assert.NoError(t, atLimit.Normalize(), message)

		beyond := test.recipe(test.limit + 1)
		assert.ErrorContains(t, beyond.Normalize(), message)
	}
}

func TestAUserIsANameOrIDs(t *testing.T) {
	for _, user := range []string{"", "www-data", "_a.b", "1000", "1000:1000", strings.Repeat("a", 32)} {
		assert.NoError(t, work.CheckUser(user))
	}
	for _, user := range []string{"-a", "1a", "a:b", "1000:", "1234567890", strings.Repeat("a", 33)} {
		assert.Error(t, work.CheckUser(user), user)
	}
}

func TestARecipeWithAnyFieldSetIsNotZero(t *testing.T) {
	recipes := []work.Recipe{
		withFiles("a"),
		{Setup: "a"},
		{Run: "a"},
		{User: "a"},
		{Env: map[string]string{"A": ""}},
		{SecretEnv: []string{"A"}},
		{Credentials: []string{"a"}},
		{SetupCredentials: []string{"a"}},
	}
	require.Len(t, recipes, reflect.TypeFor[work.Recipe]().NumField(), "each field needs a case")

	for _, recipe := range recipes {
		assert.False(t, recipe.IsZero(), "%+v", recipe)
	}
	assert.True(t, work.Recipe{Env: map[string]string{}}.IsZero())
}

// A field that shows in the JSON while it is unset would change the digest of every pool.
func TestUnsetFieldsStayOutOfARecipesJSON(t *testing.T) {
	encoded, err := json.Marshal(withFiles("a"))
	require.NoError(t, err)
	assert.Equal(t, `{"files":[{"path":"a","mode":0}]}`, string(encoded))

	encoded, err = json.Marshal(work.Recipe{})
	require.NoError(t, err)
	assert.Equal(t, `{}`, string(encoded))
}
