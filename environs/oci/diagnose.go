package oci

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
)

// Diagnose checks, for "croft doctor", whether this host has what the type oci needs. It runs a
// short container of each kind that users can ask for, from a scratch directory under dir.
// croftPath is the program that would be their agent.
//
// The worst verdict is a warning, since a host without any of this can still use the type process.
func Diagnose(ctx context.Context, dir, croftPath string) []diagnosis.Finding {
	runc, err := findRunc()
	if err != nil {
		return []diagnosis.Finding{warning("runc",
			err.Error()+", so local machines can only be processes, with no isolation",
			"on Linux, install the package runc; elsewhere, use the type lxd or another cloud")}
	}

	p := currentPrivilege()
	probeErr := Probe(ctx, dir)
	containerHasRun := probeErr == nil
	findings := []diagnosis.Finding{
		passed("runc", describeRunc(ctx, runc)),
		diagnoseUserNamespaces(os.DirFS("/proc/sys"), p, runc, containerHasRun),
		diagnoseCgroups(chooseCgroup("trial", p), hasCgroupV2()),
		trialFinding("container", probeErr, "one has run",
			"mend the user namespaces, if they are named above; "+
				"inside a container, allow nesting or use the type process"),
	}
	if !containerHasRun {
		// The other trials would only fail for the same cause.
		return findings
	}

	imageTrial := trial{agentBinary: croftPath, fromImage: true, command: []string{agentPath, "--help"}}
	imageErr := imageTrial.run(ctx, dir)
	nestingTrial := trial{agentBinary: croftPath, command: []string{agentPath, "agent", "probe"}}
	nestingErr := nestingTrial.run(ctx, dir)
	networkTrial := trial{agentBinary: croftPath, connects: true, command: []string{"sleep", "60"}}
	networkErr := networkTrial.run(ctx, dir)
	return append(findings,
		trialFinding("network", networkErr, "a container has got a private one",
			"until that is mended, machines can share the host's: croft cloud set local network=host"),
		trialFinding("image", imageErr, "a container has run from one",
			"a machine from an image needs a static croft, Linux 5.11, "+
				"and a CROFT_HOME that is not on an overlay or on NFS"),
		trialFinding("nesting", nestingErr, "a container has run inside another",
			"machines cannot have oci containers here; if this host is a container itself, allow nesting in it"),
	)
}

func passed(check, message string) diagnosis.Finding {
	return diagnosis.Finding{Check: check, Verdict: diagnosis.OK, Message: message}
}

func warning(check, message, fix string) diagnosis.Finding {
	return diagnosis.Finding{Check: check, Verdict: diagnosis.Warning, Message: message, Fix: fix}
}

// trialFinding reports a trial's success with successMessage, or else its error with a fix.
func trialFinding(check string, trialErr error, successMessage, fix string) diagnosis.Finding {
	if trialErr != nil {
		return warning(check, text.Line(trialErr.Error()), fix)
	}
	return passed(check, successMessage)
}

// describeRunc returns runc's path and, if runc prints that, its version.
func describeRunc(ctx context.Context, path string) string {
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return path
	}
	firstLine, _, _ := strings.Cut(string(output), "\n")
	return path + " is " + text.Line(firstLine)
}

// diagnoseUserNamespaces looks in sysctl, which is /proc/sys, for a setting that forbids user
// namespaces. If a container has run, the settings do not matter: an AppArmor profile may exempt
// runc from a restriction.
func diagnoseUserNamespaces(sysctl fs.FS, p privilege, runc string, containerHasRun bool) diagnosis.Finding {
	const check = "user namespaces"
	settingIs := func(name, value string) bool {
		// Most kernels lack some of the settings.
		content, err := fs.ReadFile(sysctl, name)
		return err == nil && strings.TrimSpace(string(content)) == value
	}

	switch {
	case containerHasRun:
		return passed(check, "they can be made")
	case settingIs("user/max_user_namespaces", "0"):
		return warning(check, "the kernel allows none",
			"sudo sysctl -w user.max_user_namespaces=15000; keep it in /etc/sysctl.d")
	case p != realRoot && settingIs("kernel/unprivileged_userns_clone", "0"):
		return warning(check, "only root may make them",
			"sudo sysctl -w kernel.unprivileged_userns_clone=1; keep it in /etc/sysctl.d")
	case p != realRoot && settingIs("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return warning(check, "AppArmor restricts them, as on Ubuntu 24.04 and later",
			"give "+runc+" an AppArmor profile with the rule userns; or run Croft as root; or, for every program: "+
				"sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0")
	default:
		return passed(check, "no setting of the kernel forbids them")
	}
}

// diagnoseCgroups says whether limits can be enforced, given the cgroup that a container would get.
func diagnoseCgroups(group cgroup, isV2 bool) diagnosis.Finding {
	const check = "cgroups"
	canLimit := group != noCgroup
	switch {
	case canLimit && isV2:
		return passed(check, "version 2, which can limit cores and mem")
	case canLimit:
		return passed(check, "version 1, which can limit cores and mem")
	case isV2:
		return warning(check,
			"the controllers cpu and memory are not delegated to this user, so cores and mem are not enforced",
			"set Delegate=cpu memory pids under [Service] with: sudo systemctl edit user@.service; and log in again")
	default:
		return warning(check, "version 1 is closed to this user, so cores and mem are not enforced",
			"run Croft as root, or boot with systemd.unified_cgroup_hierarchy=1")
	}
}
