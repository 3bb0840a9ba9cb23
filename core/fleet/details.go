package fleet

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

const (
	// maxInlineBytes is the longest value that is shown as "before -> after" on one line.
	maxInlineBytes = 60

	// maxDiffLines is the most lines that are shown of either side of a longer value.
	maxDiffLines = 12
)

// A detailWriter gathers the lines that tell a user which keys of a pool differ. Each method whose
// name begins with "compare" adds no line if its two values are equal.
type detailWriter struct {
	// keyPrefix comes before the name of each key. It tells the containers' keys from the pool's.
	keyPrefix string

	lines []string
}

// addKey adds a line about one key. The key's name is the beginning of the line.
func (w *detailWriter) addKey(line string) {
	w.lines = append(w.lines, w.keyPrefix+line)
}

func (w *detailWriter) comparePools(before, after inventory.Pool) {
	switch {
	case after.Scale != nil:
	case before.Scale != nil:
		w.compareText("count", "", strconv.Itoa(after.Count))
	default:
		w.compareText("count", strconv.Itoa(before.Count), strconv.Itoa(after.Count))
	}
	w.compareText("scale", describeScale(before.Scale), describeScale(after.Scale))
	w.compareForges(before.Forge, after.Forge)
	w.compareText("claims", describeClaims(before.Claims), describeClaims(after.Claims))
	w.compareNames("volumes", before.VolumePathsOf(inventory.PoolScope), after.VolumePathsOf(inventory.PoolScope))
	w.compareNames("volumes of claims", before.VolumePathsOf(inventory.ClaimScope), after.VolumePathsOf(inventory.ClaimScope))
	w.compareText("price", before.Price.String(), after.Price.String())
	w.compareText("env-from", before.EnvFrom.String(), after.EnvFrom.String())
	w.compareText("settings-from", before.SettingsFrom.String(), after.SettingsFrom.String())
	w.compareKinds(before.Kind, after.Kind)
	compareOptions(w, inventory.ReplacementOptions, before.ReplacementPolicy, after.ReplacementPolicy)

	ofContainers := detailWriter{keyPrefix: "containers "}
	ofContainers.compareContainers(before.Containers, after.Containers)
	w.lines = append(w.lines, ofContainers.lines...)
}

func (w *detailWriter) compareForges(before, after *ci.Forge) {
	if before == nil || after == nil {
		w.compareText("forge", describeForge(before), describeForge(after))
		return
	}
	for _, o := range ci.Options {
		w.compareText("forge "+o.Name, o.Field(before).String(), o.Field(after).String())
	}
}

func (w *detailWriter) compareKinds(before, after inventory.Kind) {
	// A live pool whose definitions are unchanged comes without its recipes, which would seem to
	// differ.
	if before.Definition != after.Definition {
		w.compareText("constraints", before.Constraints.String(), after.Constraints.String())
		w.compareText("base", before.Base, after.Base)
		w.compareText("settings", before.Settings.String(), after.Settings.String())
		w.compareRecipes(before.Recipe, after.Recipe)
	}
	compareOptions(w, work.RunPolicyOptions, before.RunPolicy, after.RunPolicy)
}

func (w *detailWriter) compareRecipes(before, after work.Recipe) {
	sameFile := func(a, b work.File) bool {
		return a.Mode == b.Mode && a.Owner == b.Owner && bytes.Equal(a.Content, b.Content)
	}
	sameValue := func(a, b string) bool { return a == b }

	compareMaps(w, "files", filesByPath(before.Files), filesByPath(after.Files), sameFile)
	w.compareText("setup", string(before.Setup), string(after.Setup))
	w.compareText("run", string(before.Run), string(after.Run))
	w.compareText("user", before.User, after.User)
	compareMaps(w, "env", before.Env, after.Env, sameValue)
	w.compareNames("credentials", before.Credentials, after.Credentials)
	w.compareNames("setup-credentials", before.SetupCredentials, after.SetupCredentials)
}

func filesByPath(files []work.File) map[string]work.File {
	byPath := make(map[string]work.File, len(files))
	for _, file := range files {
		byPath[file.Path] = file
	}
	return byPath
}

// compareContainers compares two lists of containers item by item, by their places in the lists.
func (w *detailWriter) compareContainers(before, after []inventory.Containers) {
	if len(before) != len(after) {
		before, after = withoutCommonItems(before, after)
	}

	paired := min(len(before), len(after))
	for i := range paired {
		w.compareText("count", strconv.Itoa(before[i].Count), strconv.Itoa(after[i].Count))
		w.compareText("type", string(before[i].Type), string(after[i].Type))
		w.compareKinds(before[i].Kind, after[i].Kind)
	}
	for _, added := range after[paired:] {
		w.addKey("added: " + describeContainers(added))
	}
	for _, dropped := range before[paired:] {
		w.addKey("dropped: " + describeContainers(dropped))
	}
}

// withoutCommonItems returns both lists without the items that they share. Adding or dropping an
// item moves the ones after it, and those would otherwise seem to have changed.
func withoutCommonItems(before, after []inventory.Containers) (onlyBefore, onlyAfter []inventory.Containers) {
	onlyBefore = itemsNotIn(before, after)
	onlyAfter = itemsNotIn(after, before)

	// If one list repeats a shared item more often than the other, leaving out every copy would
	// hide that difference.
	sharedBefore := len(before) - len(onlyBefore)
	sharedAfter := len(after) - len(onlyAfter)
	if sharedBefore != sharedAfter {
		return before, after
	}
	return onlyBefore, onlyAfter
}

func itemsNotIn(items, others []inventory.Containers) []inventory.Containers {
	var rest []inventory.Containers
	for _, item := range items {
		equalsItem := func(other inventory.Containers) bool {
			return other.Definition == item.Definition &&
				other.Type == item.Type &&
				other.Count == item.Count &&
				other.RunPolicy == item.RunPolicy
		}
		if !slices.ContainsFunc(others, equalsItem) {
			rest = append(rest, item)
		}
	}
	return rest
}

func (w *detailWriter) compareNames(key string, before, after []string) {
	w.compareText(key, strings.Join(before, ", "), strings.Join(after, ", "))
}

// compareText shows a short value whole. Of a long value, or one with several lines, it shows the
// lines that differ, as a diff does.
func (w *detailWriter) compareText(key, before, after string) {
	if before == after {
		return
	}
	if fitsInline(before) && fitsInline(after) {
		w.addKey(key + ": " + beforeAndAfter(before, after))
		return
	}

	removed, added := withoutCommonEnds(strings.Split(before, "\n"), strings.Split(after, "\n"))
	w.addKey(key + ":")
	w.addDiffLines("-", removed)
	w.addDiffLines("+", added)
}

func fitsInline(value string) bool {
	return len(value) <= maxInlineBytes && !strings.Contains(value, "\n")
}

// withoutCommonEnds drops the lines with which both texts begin, and those with which both end.
func withoutCommonEnds(a, b []string) (restOfA, restOfB []string) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

func (w *detailWriter) addDiffLines(sign string, lines []string) {
	shown := min(len(lines), maxDiffLines)
	for _, line := range lines[:shown] {
		w.lines = append(w.lines, "  "+sign+" "+line)
	}
	if omitted := len(lines) - shown; omitted > 0 {
		w.lines = append(w.lines, fmt.Sprintf("    and %d more", omitted))
	}
}

// compareOptions compares each option of a table. It is a function, since a method cannot be
// generic.
func compareOptions[T comparable](w *detailWriter, options option.Table[T], before, after T) {
	if before == after {
		return // This is the usual case, and saves formatting every option twice.
	}
	for _, o := range options {
		w.compareText(o.Name, o.Field(&before).String(), o.Field(&after).String())
	}
}

// compareMaps names the entries that differ. It shows no value, which may be large or private.
func compareMaps[V any](w *detailWriter, key string, before, after map[string]V, same func(a, b V) bool) {
	union := map[string]V{}
	maps.Copy(union, before)
	maps.Copy(union, after)

	var differences []string
	for _, name := range slices.Sorted(maps.Keys(union)) {
		valueBefore, inBefore := before[name]
		valueAfter, inAfter := after[name]
		switch {
		case !inBefore:
			differences = append(differences, name+" is new")
		case !inAfter:
			differences = append(differences, name+" is gone")
		case !same(valueBefore, valueAfter):
			differences = append(differences, name+" has changed")
		}
	}
	if len(differences) > 0 {
		w.addKey(key + ": " + text.Join(differences))
	}
}

// beforeAndAfter shows the change of a short value.
func beforeAndAfter(before, after string) string {
	return cmp.Or(before, "(none)") + " -> " + cmp.Or(after, "(none)")
}
