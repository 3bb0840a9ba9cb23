package agent

import (
	"context"

	"github.com/croftworks/croft/worker/internal/terraform"
)

// ProbeSandbox says why an executor on this host could not make the sandbox for its jobs.
func ProbeSandbox(ctx context.Context) error {
	return terraform.ProbeSandbox(ctx)
}
