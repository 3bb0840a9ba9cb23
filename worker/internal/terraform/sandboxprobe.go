package terraform

import "context"

// ProbeSandbox says why no sandbox can be made on this host.
func ProbeSandbox(ctx context.Context) error {
	_, err := newSandbox(ctx, nil)
	return err
}
