package agentclient

import (
	"context"
	"io"
	"net/http"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
)

// Upgrade asks which binary an agent on a platform is to upgrade to.
func (c *Connection) Upgrade(ctx context.Context, platform launch.Platform) (provision.Upgrade, error) {
	response, err := call(ctx, c, c.client.GetUpgrade, &croftv1.GetUpgradeRequest{Os: platform.OS, Arch: platform.Arch})
	if refusal, ok := errors.AsType[*connect.Error](err); ok {
		// A user reads this in the machine's status, so the error's code is left out.
		return provision.Upgrade{}, errors.New(refusal.Message())
	}
	if err != nil {
		return provision.Upgrade{}, err
	}
	return provision.Upgrade{SHA256: response.GetSha256(), JoinTimeout: response.GetPatience().AsDuration()}, nil
}

// Download writes out the agent binary with the given checksum. It tries once, and leaves verifying
// the checksum to the caller.
func (c *Connection) Download(ctx context.Context, sha256 string, to io.Writer) error {
	// The transport asks for gzip by itself, and decodes it. So this works with a controller of any release.
	address := transport.BaseURL + launch.BinaryPath + sha256
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.Trace(err)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errors.Errorf("the controller answered %s", response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return errors.Trace(err)
}

// EndUpgrade records that the upgrade has succeeded or, if failure is not empty, why it has failed.
func (c *Connection) EndUpgrade(ctx context.Context, failure string) error {
	_, err := call(ctx, c, c.client.EndUpgrade, &croftv1.EndUpgradeRequest{Error: failure})
	return err
}
