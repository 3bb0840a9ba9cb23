package lxd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// buildCreateRequest returns the request that creates the container of a start. For a machine's
// container, it may first create a storage pool and a bridge.
func (e *environ) buildCreateRequest(
	ctx context.Context, conn connection, params launch.Params,
) (api.InstancesPost, error) {
	options, err := parseMachineOptions(e.cloud.Load().settings.With(params.Settings))
	if err != nil {
		return api.InstancesPost{}, &environs.Error{Kind: environs.Permanent, Err: err}
	}
	platform, err := conn.checkPlatform(params)
	if err != nil {
		return api.InstancesPost{}, err
	}
	request, err := newCreateRequest(conn.server, params, options.profiles)
	if err != nil {
		return api.InstancesPost{}, err
	}

	profiles, err := conn.mergeProfiles(options.profiles)
	if err != nil {
		return api.InstancesPost{}, err
	}
	if e.forMachine {
		if err := conn.addMissingDevices(ctx, &profiles, request.Devices); err != nil {
			return api.InstancesPost{}, errors.Annotate(err, "cannot set LXD up")
		}
	}
	if err := profiles.checkHasRootDisk(); err != nil {
		return api.InstancesPost{}, err
	}

	image, err := chooseImage(params, options, conn.resolveAlias)
	if err != nil {
		return api.InstancesPost{}, err
	}
	request.Source = image.source

	// A cloud's instance may need to run containers of its own, unless a profile says otherwise.
	_, profileDecidesNesting := profiles.config["security.nesting"]
	if !e.forMachine && !conn.restricted && !profileDecidesNesting {
		request.Config["security.nesting"] = "true"
	}

	if err := conn.checkServerSize(params); err != nil {
		return api.InstancesPost{}, err
	}
	setLimits(&request, params.Constraints, profiles)
	if note := text.Clauses(image.note, conn.rootDiskNote(params.Constraints, profiles)); note != "" {
		request.Config[noteKey] = note
	}

	if err := conn.addVolumes(ctx, request.Devices, params, profiles.rootDisk["pool"]); err != nil {
		return api.InstancesPost{}, err
	}
	if e.canShareHost(conn) {
		if err := e.addHostDevices(request.Devices, params.Agent, platform); err != nil {
			return api.InstancesPost{}, err
		}
	}
	return request, nil
}

// newCreateRequest returns a request that has only the container's name, profiles, tags and id.
func newCreateRequest(s *server, params launch.Params, profiles []string) (api.InstancesPost, error) {
	tags, err := json.Marshal(params.Tags)
	if err != nil {
		return api.InstancesPost{}, errors.Trace(err)
	}
	name := containerName(params)
	return api.InstancesPost{
		Name: name,
		Type: api.InstanceTypeContainer,
		InstancePut: api.InstancePut{
			Profiles: profiles,
			Config:   map[string]string{tagsKey: string(tags), idKey: string(s.instanceID(name))},
			Devices:  map[string]device{},
		},
	}, nil
}

// checkPlatform returns the platform on which a start's container would run. It fails if that is
// not the wanted architecture, or if the controller has no agent for it.
func (c connection) checkPlatform(params launch.Params) (launch.Platform, error) {
	kernelArch := c.info.KernelArchitecture
	if c.isCluster() && params.Zone != "" {
		member, _, err := c.GetClusterMember(params.Zone)
		if err != nil || member.Status != "Online" {
			return launch.Platform{}, errorOfKindf(environs.Capacity, "member %s is not online", params.Zone)
		}
		kernelArch = cmp.Or(member.Architecture, kernelArch)
	}
	platform := launch.ParseUname("linux", kernelArch)

	mismatchKind := environs.Permanent
	if params.Zone != "" {
		// Another zone may have another architecture.
		mismatchKind = environs.Capacity
	}
	if wanted := params.Constraints.Arch; wanted != "" && wanted != platform.Arch {
		err := errorOfKindf(mismatchKind, "arch=%s cannot be met: the server is %s", wanted, platform.Arch)
		return launch.Platform{}, err
	}
	if err := params.Agent.Controller.Serves(platform); err != nil {
		return launch.Platform{}, &environs.Error{Kind: mismatchKind, Err: err}
	}
	return platform, nil
}

// checkServerSize refuses more cores or memory than the server has. LXD would accept such limits
// without a word.
func (c connection) checkServerSize(params launch.Params) error {
	wanted := params.Constraints
	if wanted.Cores == 0 && wanted.Mem == 0 {
		return nil
	}
	resources, err := c.inZone(params.Zone).GetServerResources()
	if api.StatusErrorCheck(err, http.StatusForbidden) {
		// A client that is restricted to its project is not told the server's size.
		return nil
	}
	if err != nil {
		return classify(err)
	}

	cores := resources.CPU.Total
	memoryBytes := resources.Memory.Total
	if uint64(wanted.Cores) > cores || uint64(wanted.Mem.Bytes()) > memoryBytes {
		return errorOfKindf(environs.Capacity, "the server has only %d cores and %d MiB", cores, memoryBytes>>20)
	}
	return nil
}

// setLimits turns the constraints into the container's limits.
func setLimits(request *api.InstancesPost, wanted constraints.Value, profiles mergedProfiles) {
	if wanted.Cores != 0 {
		request.Config["limits.cpu"] = strconv.Itoa(wanted.Cores)
	}
	if wanted.Mem != 0 {
		request.Config["limits.memory"] = fmt.Sprintf("%dMiB", int64(wanted.Mem))
	}
	if wanted.Pids != 0 {
		request.Config["limits.processes"] = strconv.Itoa(wanted.Pids)
	}
	if wanted.RootDisk != 0 {
		// A container's device replaces the profile's device of the same name as a whole.
		rootDisk := maps.Clone(profiles.rootDisk)
		rootDisk["size"] = fmt.Sprintf("%dMiB", int64(wanted.RootDisk))
		request.Devices[profiles.rootDiskName] = rootDisk
	}
}

// rootDiskNote returns a warning if the storage pool may not enforce the wanted size of the root
// disk, and otherwise "".
func (c connection) rootDiskNote(wanted constraints.Value, profiles mergedProfiles) string {
	if wanted.RootDisk == 0 {
		return ""
	}
	pool, _, err := c.GetStoragePool(profiles.rootDisk["pool"])
	if err != nil || pool.Driver != "dir" {
		return ""
	}
	return "root-disk holds on a dir pool only if its file system has project quotas"
}
