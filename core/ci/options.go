package ci

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

const (
	maxLabels    = 20
	maxValueSize = 400
)

// Options are the keys of "forge".
var Options = option.Table[Forge]{
	{
		Name:  "type",
		Doc:   "gitea, github or gitlab.",
		Field: func(f *Forge) option.Value { return &f.Type },
	},
	{
		Name:  "url",
		Doc:   "The page of an organisation or a repository. On GitLab, that of a project.",
		Field: func(f *Forge) option.Value { return pageURL{of: &f.URL} },
	},
	{
		Name:  "credential",
		Doc:   "The credential with FORGE_TOKEN, or with GITHUB_APP_ID, GITHUB_INSTALLATION_ID and GITHUB_PRIVATE_KEY.",
		Field: func(f *Forge) option.Value { return line{of: &f.Credential} },
	},
	{
		Name:  "labels",
		Doc:   "What jobs ask for in runs-on or tags. By default, the pool's name.",
		Field: func(f *Forge) option.Value { return &f.Labels },
	},
	{
		Name:  "runner",
		Doc:   "The runner's program on the machine. By default gitea-runner, run.sh or gitlab-runner, on PATH.",
		Field: func(f *Forge) option.Value { return line{of: &f.Program} },
	},
	{
		Name:  "group",
		Doc:   "On GitHub, the runner group, if not the default one.",
		Field: func(f *Forge) option.Value { return line{of: &f.Group} },
	},
	{
		Name:    "untagged",
		Default: "false",
		Doc:     "On GitLab, whether the pool also takes jobs that have no tags.",
		Field:   func(f *Forge) option.Value { return boolean{of: &f.Untagged} },
	},
}

// A forge is stored and sent among the other keys of its pool, as "forge.url". So a controller that does
// not know those refuses the pool.
const keyPrefix = "forge."

// AddKeys adds those of a forge to the keys of its pool, and returns them all. The forge may be nil.
func AddKeys(poolKeys map[string]string, f *Forge) map[string]string {
	if f != nil {
		Options.EncodeInto(poolKeys, keyPrefix, *f)
	}
	return poolKeys
}

// CutKeys is the reverse of AddKeys. It returns the forge, or nil if there is none, and the keys that it
// has not read.
func CutKeys(poolKeys map[string]string) (_ *Forge, rest map[string]string, _ error) {
	rest = maps.Clone(poolKeys)
	f, isFound, err := Options.Cut(rest, keyPrefix)
	if err != nil || !isFound {
		return nil, poolKeys, errors.Annotate(err, "forge")
	}
	return &f, rest, nil
}

// Set implements option.Value.
func (t *Type) Set(typed string) error {
	known := []Type{Gitea, GitHub, GitLab}
	parsed := Type(strings.ToLower(typed))
	if parsed != "" && !slices.Contains(known, parsed) {
		return errors.Errorf("%q is no type of forge; %s", text.Line(typed), text.Suggest(typed, known))
	}
	*t = parsed
	return nil
}

// String implements option.Value.
func (t Type) String() string { return string(t) }

// Labels are what a job asks of a runner, or what a runner offers.
type Labels []string

var labelPattern = text.Pattern(`^[\pL\pN][\pL\pN._:/+@=-]{0,63}$`)

// Set implements option.Value. It sorts the labels, so that their order makes no difference.
func (l *Labels) Set(typed string) error {
	labels := strings.Fields(strings.ReplaceAll(typed, ",", " "))
	for _, label := range labels {
		if !labelPattern().MatchString(label) {
			return errors.Errorf("%q is not a label; use at most 64 letters, digits and ._:/+@=-", text.Line(label))
		}
	}
	if len(labels) > maxLabels {
		return errors.Errorf("a pool has at most %d labels", maxLabels)
	}
	*l = slices.Compact(slices.Sorted(slices.Values(labels)))
	return nil
}

// String implements option.Value.
func (l Labels) String() string { return strings.Join(l, ",") }

// A pageURL is the address of a page at a forge, as a browser shows it or as git clones it.
type pageURL struct{ of *string }

func (p pageURL) Set(typed string) error {
	if typed == "" {
		*p.of = ""
		return nil
	}
	// These messages do not repeat the value, which may have a token in it.
	parsed, err := url.Parse(strings.TrimSpace(typed))
	switch {
	case err != nil || len(typed) > maxValueSize || parsed.Hostname() == "" || (parsed.Scheme != "https" && parsed.Scheme != "http"):
		return errors.New("give the address of a page, such as https://git.example.com/acme")
	case parsed.User != nil:
		return errors.New("leave the user and the password out of it; the token belongs in the credential")
	}
	path := strings.TrimSuffix(strings.TrimRight(parsed.EscapedPath(), "/"), ".git")
	*p.of = parsed.Scheme + "://" + strings.ToLower(parsed.Host) + path
	return nil
}

func (p pageURL) String() string { return *p.of }

// A line is a short text.
type line struct{ of *string }

func (l line) Set(typed string) error {
	if len(typed) > maxValueSize || !text.IsLine(typed) {
		return errors.Errorf("give at most %d bytes, on one line", maxValueSize)
	}
	*l.of = typed
	return nil
}

func (l line) String() string { return *l.of }

type boolean struct{ of *bool }

func (b boolean) Set(typed string) error {
	parsed, err := strconv.ParseBool(typed)
	if err != nil {
		return errors.Errorf("%q is neither true nor false", text.Line(typed))
	}
	*b.of = parsed
	return nil
}

func (b boolean) String() string { return strconv.FormatBool(*b.of) }
