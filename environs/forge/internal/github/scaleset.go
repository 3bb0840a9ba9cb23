package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs/forge/internal/rest"
)

const (
	scaleSetsPath  = "runtime/runnerscalesets"
	defaultGroupID = 1
)

type scaleSet struct {
	ID      int64         `json:"id,omitempty"`
	Name    string        `json:"name"`
	GroupID int64         `json:"runnerGroupId"`
	Labels  []label       `json:"labels"`
	Setting runnerSetting `json:"RunnerSetting"`
}

type label struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type runnerSetting struct {
	DisableUpdate bool `json:"disableUpdate"`
}

func (s scaleSet) path() string {
	return fmt.Sprint(scaleSetsPath, "/", s.ID)
}

func (c *Client) groupID(ctx context.Context) (int64, error) {
	name := c.source.Forge.Group
	if name == "" {
		return defaultGroupID, nil
	}
	var groups list[struct {
		ID int64 `json:"id"`
	}]
	if err := c.callService(ctx, http.MethodGet, "runtime/runnergroups/?groupName="+url.QueryEscape(name), nil, &groups); err != nil {
		return 0, err
	}
	if len(groups.Value) == 0 {
		return 0, errors.Errorf("there is no runner group %q", name)
	}
	return groups.Value[0].ID, nil
}

// findScaleSet returns the source's scale set or, if that does not exist, the set as it is to be made. The
// labels of a set cannot change, so they make its name.
func (c *Client) findScaleSet(ctx context.Context) (_ scaleSet, exists bool, _ error) {
	groupID, err := c.groupID(ctx)
	if err != nil {
		return scaleSet{}, false, err
	}
	// A runner that updated itself would do so before every job, since its machine is new each time.
	wanted := scaleSet{Name: strings.Join(c.source.Forge.Labels, "-"), GroupID: groupID, Setting: runnerSetting{DisableUpdate: true}}
	for _, name := range c.source.Forge.Labels {
		wanted.Labels = append(wanted.Labels, label{Name: name, Type: "System"})
	}

	query := url.Values{"runnerGroupId": {strconv.FormatInt(groupID, 10)}, "name": {wanted.Name}}
	var found list[scaleSet]
	if err := c.callService(ctx, http.MethodGet, scaleSetsPath+"?"+query.Encode(), nil, &found); err != nil {
		return scaleSet{}, false, err
	}
	if len(found.Value) == 0 {
		return wanted, false, nil
	}
	return found.Value[0], true, nil
}

// ensureScaleSet returns the source's scale set, which it makes if need be.
func (c *Client) ensureScaleSet(ctx context.Context) (scaleSet, error) {
	set, exists, err := c.findScaleSet(ctx)
	if err != nil {
		return scaleSet{}, err
	}
	if !exists {
		c.listener.memo.MadeSet = true
		if err := c.listener.storeMemo(ctx); err != nil {
			return scaleSet{}, err
		}
		wanted := set
		set = scaleSet{}
		if err := c.callService(ctx, http.MethodPost, scaleSetsPath, wanted, &set); err != nil {
			return scaleSet{}, errors.Annotatef(err, "cannot make the scale set %s", wanted.Name)
		}
	}
	if set.ID == 0 {
		return scaleSet{}, rest.ErrNoForge
	}
	return set, c.checkLabels(set)
}

// checkLabels refuses a set that lacks some of its labels, since jobs that ask for those would wait unseen.
func (c *Client) checkLabels(set scaleSet) error {
	lacking := slices.DeleteFunc(slices.Clone(c.source.Forge.Labels), func(wanted string) bool {
		hasLabel := slices.ContainsFunc(set.Labels, func(l label) bool { return strings.EqualFold(l.Name, wanted) })
		return hasLabel || wanted == set.Name
	})
	if len(lacking) > 0 {
		return errors.Errorf("the scale set %s lacks the label %s; before 3.21, Enterprise Server may keep only one, so give the pool one",
			set.Name, text.Join(lacking))
	}
	return nil
}

// Release implements forge.Client. It leaves a scale set that another program has made, listens to, or has runners in.
func (c *Client) Release(ctx context.Context) error {
	if !c.listener.memo.MadeSet {
		return c.Close(ctx)
	}
	set, exists, err := c.findScaleSet(ctx)
	if err != nil || !exists {
		return err
	}
	err = c.openSession(ctx, set)
	if errors.Is(err, errOtherListener) {
		return nil
	}
	if err != nil {
		return err
	}
	isInUse := c.listener.statistics.Registered > 0 && c.hasRunnersIn(ctx, set)
	if err := c.Close(ctx); err != nil || isInUse {
		return err
	}

	err = c.callService(ctx, http.MethodDelete, set.path(), nil, nil)
	if rest.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return errors.Annotatef(err, "cannot delete the scale set %s", set.Name)
}

// hasRunnersIn checks a set's statistics, which can lag, against the list of runners.
func (c *Client) hasRunnersIn(ctx context.Context, set scaleSet) bool {
	runners, err := c.listRunners(ctx, nil)
	return err != nil || slices.ContainsFunc(runners, func(r runner) bool { return r.ScaleSetID == set.ID })
}
