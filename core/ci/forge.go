package ci

import (
	"net/url"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Type is a kind of forge.
type Type string

// The types of forge.
const (
	Gitea  Type = "gitea"
	GitHub Type = "github"
	GitLab Type = "gitlab"
)

// RunnerStopsItself reports whether the script of a runner ends by itself once its machine is to go.
// It is so for the forges that cannot promise that a runner will get no further job.
func (t Type) RunnerStopsItself() bool {
	return t != GitHub
}

// RetiresSafely reports whether the forge can retire a runner without harm to a job that the runner
// takes in the same instant. Gitea can only delete it, whatever it is doing.
func (t Type) RetiresSafely() bool {
	return t != Gitea
}

// Forge says whose jobs a pool runs. Options describes each field.
//
// Its JSON is stored, and goes into the digest by which a pool tells outdated machines. So a new field
// must be left out of the JSON while it is unset.
type Forge struct {
	Type       Type   `json:"type"`
	URL        string `json:"url"`
	Credential string `json:"credential,omitempty"`
	Labels     Labels `json:"labels"`
	Program    string `json:"runner,omitempty"`
	Group      string `json:"group,omitempty"`
	Untagged   bool   `json:"untagged,omitempty"`
}

// Normalize gives a forge its default label, which is its pool's name. It refuses keys that are
// missing, or that do not fit together.
func (f *Forge) Normalize(pool string) error {
	if len(f.Labels) == 0 {
		f.Labels = Labels{pool}
	}
	hasColon := func(label string) bool { return strings.Contains(label, ":") }
	switch {
	case f.Type == "":
		return errors.Errorf("forge needs a type: %s, %s or %s", Gitea, GitHub, GitLab)
	case f.URL == "":
		return errors.New("forge needs a url, such as https://git.example.com/acme")
	case f.Credential == "":
		return errors.New("forge needs a credential, which names where its token is kept")
	case f.Group != "" && f.Type != GitHub:
		return errors.Errorf("group is only for a forge of the type %s", GitHub)
	case f.Untagged && f.Type != GitLab:
		return errors.Errorf("untagged is only for a forge of the type %s", GitLab)
	case f.Type == Gitea && slices.ContainsFunc(f.Labels, hasColon):
		return errors.New("a label is a bare name, without :host or :docker; jobs run on the machine itself")
	}
	return nil
}

// Address returns the HOST:PORT at which machines reach the forge.
func (f Forge) Address() string {
	parsed, err := url.Parse(f.URL)
	if err != nil {
		return "" // The URL was checked when it was set.
	}
	host := strings.TrimSuffix(parsed.Host, ":")
	switch {
	case parsed.Port() != "":
		return host
	case parsed.Scheme == "http":
		return host + ":80"
	default:
		return host + ":443"
	}
}

// A SourceID names one queue at a forge. The pools of a model that have the same share one client.
type SourceID string

// SourceID returns the id of the queue that the pool's jobs come from. It is stored, so it must not change.
func (f Forge) SourceID() SourceID {
	parts := []string{string(f.Type), f.URL}
	if f.Type == GitHub {
		// GitHub keeps a queue for each scale set.
		parts = append(parts, f.Group, f.Labels.String())
	}
	return SourceID(strings.ToLower(strings.Join(parts, " ")))
}

// CanRun reports whether a runner of this forge can get a job that a source has listed.
func (f Forge) CanRun(job Job, source SourceID) bool {
	if f.SourceID() != source && !f.covers(job) {
		return false
	}
	if len(job.Labels) == 0 {
		return f.Type != GitLab || f.Untagged
	}
	for _, label := range job.Labels {
		if !f.hasLabel(label) {
			return false
		}
	}
	return true
}

// covers reports whether a job's repository is the forge's, or belongs to its organisation.
func (f Forge) covers(job Job) bool {
	return job.Repository != "" && strings.HasPrefix(strings.ToLower(job.Repository)+"/", strings.ToLower(f.URL)+"/")
}

func (f Forge) hasLabel(label string) bool {
	return slices.ContainsFunc(f.Labels, func(own string) bool {
		return own == label || (f.Type == GitHub && strings.EqualFold(own, label))
	})
}
