package controller

import (
	"context"
	"crypto/rand"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/worker/executoragent"
)

// ErrBuiltInExecutor marks the error of Start when the built-in executor's settings do not work on
// this host.
const ErrBuiltInExecutor = errors.ConstError("cannot start the built-in executor")

// startExecutor starts the built-in executor, if one is wanted, with a new token. The executor
// keeps dialling until the API server answers.
func (c *Controller) startExecutor(ctx context.Context) error {
	if c.config.Executor == nil {
		// An empty secret removes the token that an earlier start may have left.
		return c.state.SetToken(ctx, access.BuiltInName, access.Executor, "")
	}

	login := c.localLogin(rand.Text())
	if err := c.state.SetToken(ctx, access.BuiltInName, access.Executor, login.Secret); err != nil {
		return err
	}
	executor, err := executoragent.Start(executoragent.Config{
		Login:      login,
		Settings:   *c.config.Executor,
		Dir:        c.config.Dir.path(executorDir),
		Hidden:     append([]string{string(c.config.Dir)}, c.config.Hidden...),
		Executable: c.config.Executable,
		Version:    c.config.Version,
		Log:        c.config.Log,
		LogFormat:  c.config.LogFormat,
	})
	if err != nil {
		return errors.WithType(errors.Annotate(err, ErrBuiltInExecutor.Error()), ErrBuiltInExecutor)
	}
	c.executor = executor
	return nil
}

// stopExecutor stops the built-in executor, if there is one, and waits for it. It can be repeated.
func (c *Controller) stopExecutor() {
	if c.executor != nil {
		_ = worker.Stop(c.executor) // The executor has logged what it could not deliver.
	}
}
