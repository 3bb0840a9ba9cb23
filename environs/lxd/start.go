package lxd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// The keys of an instance's config that are Croft's.
const (
	tagsKey = "user.croft.tags"
	noteKey = "user.croft.note"

	// idKey tells an instance from a copy that someone has made, which has its config too.
	idKey = "user.croft.id"

	// installedKey is set last. An instance without it is unfinished.
	installedKey = "user.croft.installed"
)

func instanceName(params launch.Params) string {
	const room = 63 - len("-") - 26
	return params.Name[:min(len(params.Name), room)] + "-" + string(params.Token)
}

// StartInstance implements environs.InstanceBroker. Each step is skipped if an earlier
// call has taken it.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	name := instanceName(params)
	conn, made, err := e.reach(ctx, params.Zone, name)
	if err != nil {
		return instance.Instance{}, nothingCreated(err)
	}
	if made != nil {
		made, err = conn.settled(ctx, name)
	}
	if made == nil && (err == nil || notFound(err)) {
		made, err = e.create(ctx, conn, params)
	}
	if err != nil {
		return instance.Instance{}, classify(err)
	}
	if made.StatusCode != api.Running {
		environs.ReportProgress(ctx, "starting the container")
		if err := await(ctx)(conn.UpdateInstanceState(name, api.InstanceStatePut{Action: "start", Timeout: -1}, "")); err != nil {
			return instance.Instance{}, errors.Annotatef(err, "cannot start the container %s", name)
		}
	}
	if made.Config[installedKey] == "" {
		if err := e.install(ctx, conn, made, params.Agent); err != nil {
			return instance.Instance{}, errors.Annotatef(err, "cannot install the agent in %s", name)
		}
	}
	started := conn.convert(api.InstanceFull{Instance: *made})
	started.Power, started.Note = instance.On, made.Config[noteKey]
	return started, nil
}

func (c connection) settled(ctx context.Context, name string) (*api.Instance, error) {
	if err := c.settle(ctx, name); err != nil {
		return nil, err
	}
	found, _, err := c.GetInstance(name)
	return found, err
}

// reach connects to the server of a zone, and returns the instance if that has it. One
// server of several that fails is only a zone without room.
func (e *environ) reach(ctx context.Context, zone, name string) (conn connection, found *api.Instance, err error) {
	c := e.cloud.Load()
	s, err := c.find(zone)
	if err != nil {
		return conn, nil, &environs.Error{Kind: environs.Capacity, Err: err}
	}
	if conn, err = s.connect(ctx); err == nil {
		if found, _, err = conn.GetInstance(name); notFound(err) {
			return conn, nil, nil
		}
		err = classify(err)
	}
	if err != nil && len(c.servers) > 1 {
		err = &environs.Error{Kind: environs.Capacity, Err: err}
	}
	return conn, found, err
}

func nothingCreated(err error) error {
	return &environs.Error{Kind: environs.Classify(err).Kind, NothingCreated: true, Err: err}
}

func (e *environ) create(ctx context.Context, conn connection, params launch.Params) (*api.Instance, error) {
	request, err := e.request(ctx, conn, params)
	if err == nil && e.onHost {
		err = os.MkdirAll(e.dir, 0o700)
	}
	if err != nil {
		return nil, nothingCreated(err)
	}
	target := conn.InstanceServer
	if conn.clustered() {
		if e.onHost {
			params.Zone = conn.about.ServerName
		}
		target = conn.UseTarget(params.Zone)
	}
	if from := request.Source; from.Server != "" {
		environs.ReportProgress(ctx, fmt.Sprintf("creating the container from %s of %s", from.Alias, from.Server))
	}
	defer func() {
		if id := conn.server.id(request.Name); ctx.Err() != nil {
			e.abandoned.Store(id, instance.Instance{ID: id, Tags: params.Tags, Zone: params.Zone, Power: instance.Unfinished})
		}
	}()
	op, err := target.CreateInstance(request)
	if _, refused := api.StatusErrorMatch(err); err != nil && !refused {
		return nil, err
	}
	failure := errors.Annotate(await(ctx)(op, err), "cannot create the container")
	if failure != nil && ctx.Err() == nil {
		// An earlier call may have been fetching the image, and got there first.
		if made, err := conn.settled(ctx, request.Name); !notFound(err) {
			return made, err
		}
		failure = nothingCreated(failure)
	}
	if failure != nil {
		return nil, failure
	}
	made, _, err := conn.GetInstance(request.Name)
	return made, err
}

func (e *environ) request(ctx context.Context, conn connection, params launch.Params) (request api.InstancesPost, err error) {
	o, err := parseOptions(e.cloud.Load().settings.With(params.Settings))
	if err != nil {
		return request, &environs.Error{Kind: environs.Permanent, Err: err}
	}
	platform, err := conn.platform(params)
	if err != nil {
		return request, err
	}
	devices := map[string]device{}
	inherited, err := conn.inherit(o.profiles)
	if err != nil {
		return request, err
	}
	if e.onHost {
		if err := conn.prepare(ctx, &inherited, devices); err != nil {
			return request, err
		}
	}
	if err := inherited.checkRoot(); err != nil {
		return request, err
	}
	source, imageNote, err := conn.source(params, o)
	if err != nil {
		return request, err
	}
	tags, _ := json.Marshal(params.Tags) // strings always encode
	request = api.InstancesPost{Name: instanceName(params), Type: api.InstanceTypeContainer, Source: source, InstancePut: api.InstancePut{
		Profiles: o.profiles, Config: map[string]string{tagsKey: string(tags), idKey: string(conn.server.id(instanceName(params)))}, Devices: devices,
	}}
	if _, chosen := inherited.config["security.nesting"]; !chosen && !conn.restricted && !e.onHost {
		request.Config["security.nesting"] = "true" // for containers of its own
	}
	limitNote, err := conn.limit(&request, params, inherited)
	if err != nil {
		return request, err
	}
	if notes := slices.DeleteFunc([]string{imageNote, limitNote}, func(note string) bool { return note == "" }); len(notes) > 0 {
		request.Config[noteKey] = strings.Join(notes, "; ")
	}
	if !conn.server.remote && !conn.restricted {
		err = e.share(conn, &request, params.Agent, platform)
	}
	return request, err
}

// platform returns that of the server that a start goes to, if there is an agent for it.
func (c connection) platform(params launch.Params) (launch.Platform, error) {
	hardware := c.about.KernelArchitecture
	if c.clustered() && params.Zone != "" {
		member, _, err := c.GetClusterMember(params.Zone)
		if err != nil || member.Status != "Online" {
			return launch.Platform{}, refusef(environs.Capacity, "member %s is not online", params.Zone)
		}
		hardware = cmp.Or(member.Architecture, hardware)
	}
	platform := launch.ParseUname("linux", hardware)
	kind := environs.Permanent
	if params.Zone != "" {
		kind = environs.Capacity // another zone may be of another architecture
	}
	if wanted := params.Constraints.Arch; wanted != "" && wanted != platform.Arch {
		return platform, refusef(kind, "arch=%s cannot be met: the server is %s", wanted, platform.Arch)
	}
	if err := params.Agent.Controller.Serves(platform); err != nil {
		return platform, &environs.Error{Kind: kind, Err: err}
	}
	return platform, nil
}

// limit turns constraints into limits, and returns a note on those that may not hold.
func (c connection) limit(request *api.InstancesPost, params launch.Params, inherited inheritance) (note string, err error) {
	wanted := params.Constraints
	if wanted.Cores != 0 {
		request.Config["limits.cpu"] = strconv.Itoa(wanted.Cores)
	}
	if wanted.Mem != 0 {
		request.Config["limits.memory"] = fmt.Sprintf("%dMiB", int64(wanted.Mem))
	}
	if err := c.checkSize(params); err != nil || wanted.RootDisk == 0 {
		return "", err
	}
	root := maps.Clone(inherited.root)
	root["size"] = fmt.Sprintf("%dMiB", int64(wanted.RootDisk))
	request.Devices[inherited.rootName] = root
	if pool, _, err := c.GetStoragePool(root["pool"]); err == nil && pool.Driver == "dir" {
		note = "root-disk holds on a dir pool only if its file system has project quotas"
	}
	return note, nil
}

// checkSize refuses more than the server has, which LXD would grant in silence.
func (c connection) checkSize(params launch.Params) error {
	wanted := params.Constraints
	if wanted.Cores == 0 && wanted.Mem == 0 {
		return nil
	}
	target := c.InstanceServer
	if c.clustered() {
		target = c.UseTarget(params.Zone)
	}
	has, err := target.GetServerResources()
	switch {
	case api.StatusErrorCheck(err, http.StatusForbidden):
		return nil // a restricted client is not told
	case err != nil:
		return classify(err)
	case uint64(wanted.Cores) > has.CPU.Total || uint64(wanted.Mem.Bytes()) > has.Memory.Total:
		return refusef(environs.Capacity, "the server has only %d cores and %d MiB", has.CPU.Total, has.Memory.Total>>20)
	}
	return nil
}
