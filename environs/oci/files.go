package oci

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/subids"
)

// This file makes the files that a container keeps from one boot to the next.

// layerDir holds the container's writable files and, for an image, the overlay's work directory.
func layerDir(inst local.Instance) string { return filepath.Join(dataDir(inst), "layer") }

// writableDir has the container's own files. On an image it is the overlay's upper layer. On the
// base host, some of its directories are mounted into the container: see writableMountPoints.
func writableDir(inst local.Instance) string { return filepath.Join(layerDir(inst), "files") }

// agentDir is mounted into the container as the agent's directory. It is not part of writableDir,
// because the agent keeps the layers of its own containers there, which cannot be on an overlay.
func agentDir(inst local.Instance) string { return filepath.Join(dataDir(inst), "agent") }

// Prepare implements local.Runtime. It fetches the container's image, and writes its first files.
func (r *runcRuntime) Prepare(ctx context.Context, inst local.Instance, agent launch.Agent) error {
	containerNetwork := networkOf(inst)
	if err := containerNetwork.checkPossible(); err != nil {
		return &environs.Error{Kind: environs.Permanent, Err: err}
	}
	if containerNetwork.isOwn() {
		addresses, err := inst.RecordOpenings(ctx, agent.Controller.Addresses, containerNetwork.resolvConf(), containerNetwork.allowed)
		if err != nil {
			return err
		}
		agent.Controller.Addresses = addresses
	}

	subordinate, err := r.chooseSubordinateIDs(ctx, inst)
	if err != nil {
		return err
	}
	if inst.Base != local.HostBase {
		if err := r.acquireImage(ctx, inst, r.imagesFor(subordinate)); err != nil {
			return err
		}
	}
	if err := r.makeVolumes(inst); err != nil {
		return errors.Annotate(err, "cannot make the pool's volumes")
	}
	ids, err := r.chooseIDs(inst)
	if err != nil {
		return err
	}

	if inst.Constraints.RootDisk != 0 && canMakeDisks(r.privilege) {
		if err := makeDisk(ctx, inst); err != nil {
			return errors.Annotate(err, "cannot make the machine's disk")
		}
		// If this fails, the mount stays until the container is halted.
		defer func() { _ = unmountFromHost(inst) }()
		if err := mountDisk(ctx, inst); err != nil {
			return err
		}
	}

	err = writeFirstFiles(inst, ids, containerNetwork, agent)
	return errors.Annotate(err, "cannot prepare the instance's files")
}

// chooseSubordinateIDs gives a new rootless container its user's subordinate ids, where that is possible.
// Otherwise it returns the zero value.
func (r *runcRuntime) chooseSubordinateIDs(ctx context.Context, inst local.Instance) (subids.Range, error) {
	if r.privilege != rootless {
		return subids.Range{}, nil
	}
	subordinate, err := r.usableSubordinateIDs(ctx, inst.Dir)
	if err != nil {
		return subids.Range{}, ctx.Err()
	}
	return subordinate, durable.WriteJSON(subordinateIDsFile(inst), subordinate)
}

// chooseIDs gives a new container ids of its own, where that is possible.
func (r *runcRuntime) chooseIDs(inst local.Instance) (idRange, error) {
	if r.privilege != realRoot {
		return r.idsOf(inst)
	}
	if (inst.Base != local.HostBase && !r.tryMappingImage(inst)) || !canMapVolumes(inst) {
		return r.privilege.sharedIDs(), nil
	}
	return claimOwnIDs(inst)
}

// writeFirstFiles fills the container's writable directory and its agent's directory.
func writeFirstFiles(inst local.Instance, ids idRange, containerNetwork network, agent launch.Agent) error {
	if inst.Base != local.HostBase {
		if err := ids.createTree(layerDir(inst), dirEntry("/", 0o700), dirEntry("/work", 0o700)); err != nil {
			return err
		}
	}

	var entries []treeEntry
	if inst.Base == local.HostBase {
		entries = hostBaseEntries()
	}
	entries = append(entries,
		dirEntry("/", 0o755),
		dirEntry("/etc", 0o755),
		fileEntry("/etc/hostname", inst.Name+"\n"),
		fileEntry("/etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n127.0.1.1 %s\n::1 localhost\n", inst.Name)),
		fileEntry("/etc/resolv.conf", string(containerNetwork.resolvConf())),
	)
	if err := ids.createTree(writableDir(inst), entries...); err != nil {
		return err
	}

	// They are never written again, so a power cut would leave them empty for good.
	if err := syncFiles(writableDir(inst), entries); err != nil {
		return err
	}

	if err := ids.createTree(agentDir(inst), dirEntry("/", 0o700)); err != nil {
		return err
	}
	agentFile := filepath.Join(agentDir(inst), launch.AgentFile)
	if err := durable.WriteJSON(agentFile, agent); err != nil {
		return err
	}
	return ids.chownToContainerRoot(agentFile)
}

// copiedHostFiles are the files that a container on the base host gets a copy of, if the host has
// them.
var copiedHostFiles = []string{"/etc/os-release", "/etc/ld.so.cache", "/etc/services", "/etc/protocols"}

// hostBaseEntries returns what a container on the base host needs besides the host's programs. An
// image brings all of that itself.
func hostBaseEntries() []treeEntry {
	entries := []treeEntry{
		dirEntry("/etc", 0o755),
		dirEntry("/home", 0o755),
		dirEntry("/root", 0o700),
		dirEntry("/tmp", 0o777|fs.ModeSticky),
		dirEntry("/var", 0o755),
		dirEntry("/var/cache", 0o755),
		dirEntry("/var/lib", 0o755),
		dirEntry("/var/log", 0o755),
		dirEntry("/var/tmp", 0o777|fs.ModeSticky),
		linkEntry("/var/run", "/run"),
		fileEntry("/etc/passwd", "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/usr/sbin/nologin\n"),
		fileEntry("/etc/group", "root:x:0:\ntty:x:5:\nnogroup:x:65534:\n"),
		fileEntry("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
	}
	for _, path := range copiedHostFiles {
		if content, err := os.ReadFile(path); err == nil {
			entries = append(entries, fileEntry(path, string(content)))
		}
	}
	return entries
}
