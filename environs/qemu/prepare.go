package qemu

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/qemu/internal/diskimage"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/privatenet"
	"github.com/croftworks/croft/internal/system"
)

// baseName is the name by which the overlay finds its image, also after the home has been moved.
const baseName = "base.raw"

func baseFile(inst local.Instance) string   { return filepath.Join(inst.Dir, baseName) }
func diskFile(inst local.Instance) string   { return filepath.Join(inst.Dir, "disk.qcow2") }
func seedDir(inst local.Instance) string    { return filepath.Join(inst.Dir, "seed") }
func subnetFile(inst local.Instance) string { return filepath.Join(inst.Dir, "subnet.json") }
func digestFile(instanceDir string) string  { return filepath.Join(instanceDir, "digest") }

// Prepare implements local.Runtime. It fetches the machine's image, and makes its two disks.
func (r *qemuRuntime) Prepare(ctx context.Context, inst local.Instance, agent launch.Agent) error {
	chosen := settingsOf(inst)
	if err := chosen.checkHost(); err != nil {
		return permanent(err)
	}

	digest, err := r.images.Link(ctx, inst.Base, baseFile(inst))
	if err != nil {
		return errors.Annotatef(err, "cannot get the image %s", diskimage.Name(inst.Base))
	}
	if err := durable.WriteFile(digestFile(inst.Dir), []byte(digest)); err != nil {
		return err
	}
	if chosen.kernel == "" && !diskimage.IsPartitioned(baseFile(inst)) {
		return permanent(errors.Errorf("%s is not a raw or qcow2 disk that can boot by itself; "+
			"unpack it if it is compressed, or give the setting kernel if it is a bare file system", diskimage.Name(inst.Base)))
	}
	if err := makeOverlay(ctx, inst); err != nil {
		return err
	}

	return r.writeSeed(ctx, inst, agent)
}

// settingsOf returns an instance's recorded settings.
func settingsOf(inst local.Instance) settings {
	parsed, _ := parseSettings(inst.Settings) // They were checked before they were recorded.
	return parsed
}

// makeOverlay makes the machine's disk, into which cloud-init grows the image's file system.
func makeOverlay(ctx context.Context, inst local.Instance) error {
	image, err := os.Stat(baseFile(inst))
	if err != nil {
		return errors.Trace(err)
	}
	wanted := inst.Constraints.RootDisk
	if wanted != 0 && wanted.Bytes() < image.Size() {
		needed := constraints.Size((image.Size()-1)/constraints.MiB.Bytes()+1) * constraints.MiB
		return permanent(errors.Errorf("root-disk=%v is less than the %v of the image", wanted, needed))
	}

	size := max(cmp.Or(wanted, defaultRootDisk).Bytes(), image.Size())
	err = system.Run(ctx, "qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", baseName, diskFile(inst), strconv.FormatInt(size, 10))
	return errors.Annotate(err, "cannot make the machine's disk")
}

func (r *qemuRuntime) writeSeed(ctx context.Context, inst local.Instance, agent launch.Agent) error {
	dns := privatenet.HostResolvConf()
	addresses, err := inst.RecordOpenings(ctx, agent.Controller.Addresses, dns, settingsOf(inst).allowed)
	if err != nil {
		return err
	}
	agent.Controller.Addresses = addresses

	subnet, err := privatenet.FreeSubnet(privatenet.GuestSubnets...)
	if err != nil {
		return permanent(err)
	}
	if err := durable.WriteJSON(subnetFile(inst), subnet); err != nil {
		return err
	}
	network, err := networkOf(ctx, inst)
	if err != nil {
		return err
	}
	program, err := r.agentBinary(launch.Here())
	if err != nil {
		return errors.Trace(err)
	}

	contents := seed{id: inst.ID, hostname: inst.Name, agent: agent, network: network, dns: dns}
	return errors.Annotate(contents.write(seedDir(inst), program), "cannot write the files for cloud-init")
}

// networkOf returns an instance's network. Host names are looked up now.
func networkOf(ctx context.Context, inst local.Instance) (privatenet.Config, error) {
	var subnet netip.Prefix
	if err := durable.ReadJSON(subnetFile(inst), &subnet); err != nil {
		return privatenet.Config{}, err
	}
	open, err := inst.OpenEndpoints(ctx)
	return privatenet.Config{Subnet: subnet, Open: open}, err
}

func permanent(cause error) error { return &environs.Error{Kind: environs.Permanent, Err: cause} }
