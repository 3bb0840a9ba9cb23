package production_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/parts"
)

// A cluster is three controllers on one PostgreSQL.
type cluster struct {
	t        *testing.T
	postgres *parts.Postgres
	homes    []*home
}

// newCluster makes a test parallel, and starts each controller with the flags.
func newCluster(t *testing.T, flags ...string) *cluster {
	t.Parallel()
	postgres := parts.NewPostgres(t)
	databaseURL, err := postgres.NewDatabase()
	require.NoError(t, err)
	return newClusterOn(t, postgres, databaseURL, flags...)
}

// newClusterOn starts the controllers on an empty database, each with the flags.
func newClusterOn(t *testing.T, postgres *parts.Postgres, databaseURL string, flags ...string) *cluster {
	homes := []*home{newHome(t), newHome(t), newHome(t)}
	first := homes[0]
	first.up(append(flags, "--database", databaseURL)...)
	for _, h := range homes[1:] {
		keys := first.croft("controller", "export-keys")
		h.croftWithInput(keys, "controller", "import-keys")
		h.up(flags...)
	}
	return &cluster{t: t, postgres: postgres, homes: homes}
}

// homeAfter returns another home than h: the next one, in a circle.
func (c *cluster) homeAfter(h *home) *home {
	next := slices.Index(c.homes, h) + 1
	return c.homes[next%len(c.homes)]
}

// homeNamed returns the home of the controller that has a name.
func (c *cluster) homeNamed(name string) *home {
	i := slices.IndexFunc(c.homes, func(h *home) bool { return h.controllerName() == name })
	require.NotEqualf(c.t, -1, i, "no home has the controller %s", name)
	return c.homes[i]
}

// awaitHolder waits until every controller holds a model, and returns the home of the one that holds
// this model.
func (c *cluster) awaitHolder(client *api.Client, model string) *home {
	c.t.Helper()
	var holder *croftv1.Controller
	poller.NoError(c.t, func() error {
		response, err := client.ListControllers(c.t.Context(), &croftv1.ListControllersRequest{})
		if err != nil {
			return err
		}
		controllers := response.GetControllers()
		for _, controller := range controllers {
			if len(controller.GetModels()) == 0 {
				return fmt.Errorf("the models are not spread: %v", controllers)
			}
		}
		for _, controller := range controllers {
			if slices.Contains(controller.GetModels(), model) {
				holder = controller
				return nil
			}
		}
		return fmt.Errorf("no controller holds model %s: %v", model, controllers)
	})
	return c.homeNamed(holder.GetName())
}
