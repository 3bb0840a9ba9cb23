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

// Diagnose checks what this host needs for the type oci. It runs a short container of each kind that
// users can ask for, from a scratch directory under dir. Croft is the path of the program that would be
// their agent. Nothing here has Failed, since the type process needs none of it.
func Diagnose(ctx context.Context, dir, croft string) []diagnosis.Finding {
	path, err := findRunc()
	if err != nil {
		return []diagnosis.Finding{{
			Check: "runc", Verdict: diagnosis.Warning, Message: err.Error() + ", so local machines can only be processes, with no isolation",
			Fix: "on Linux, install the package runc; elsewhere, use the type lxd or another cloud",
		}}
	}
	u := currentUser()
	probeErr := Probe(ctx, dir)
	findings := []diagnosis.Finding{
		{Check: "runc", Verdict: diagnosis.OK, Message: describeRunc(ctx, path)},
		diagnoseNamespaces(os.DirFS("/proc/sys"), u, path, probeErr == nil),
		diagnoseCgroups(u),
		trialFinding("container", "one has run", probeErr,
			"mend the user namespaces, if they are named above; inside a container, allow nesting or use the type process"),
	}
	if probeErr != nil {
		// The other trials would only fail for the same cause.
		return findings
	}
	imageErr := trial{agent: croft, fromImage: true, command: []string{agentPath, "--help"}}.run(ctx, dir)
	nestingErr := trial{agent: croft, command: []string{agentPath, "agent", "probe"}}.run(ctx, dir)
	return append(findings,
		trialFinding("image", "a container has run from one", imageErr,
			"a machine from an image needs a static croft, Linux 5.11, and a CROFT_HOME that is not on an overlay or on NFS"),
		trialFinding("nesting", "a container has run inside another", nestingErr,
			"machines cannot have oci containers here; if this host is a container itself, allow nesting in it"),
	)
}

func trialFinding(check, success string, err error, fix string) diagnosis.Finding {
	if err != nil {
		return diagnosis.Finding{Check: check, Verdict: diagnosis.Warning, Message: text.Line(err.Error()), Fix: fix}
	}
	return diagnosis.Finding{Check: check, Verdict: diagnosis.OK, Message: success}
}

// describeRunc returns runc's path, and its version if it tells that.
func describeRunc(ctx context.Context, path string) string {
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return path
	}
	firstLine, _, _ := strings.Cut(string(output), "\n")
	return path + " is " + text.Line(firstLine)
}

// diagnoseNamespaces reads the kernel's settings. A container that has run outweighs them,
// since a profile may let runc past a restriction.
func diagnoseNamespaces(sysctl fs.FS, u user, runc string, ran bool) diagnosis.Finding {
	is := func(name, value string) bool {
		content, _ := fs.ReadFile(sysctl, name) // most kernels lack some
		return strings.TrimSpace(string(content)) == value
	}
	f := diagnosis.Finding{Check: "user namespaces", Verdict: diagnosis.Warning}
	switch {
	case ran:
		f.Verdict, f.Message = diagnosis.OK, "they can be made"
	case is("user/max_user_namespaces", "0"):
		f.Message, f.Fix = "the kernel allows none", "sudo sysctl -w user.max_user_namespaces=15000; keep it in /etc/sysctl.d"
	case u != realRoot && is("kernel/unprivileged_userns_clone", "0"):
		f.Message, f.Fix = "only root may make them", "sudo sysctl -w kernel.unprivileged_userns_clone=1; keep it in /etc/sysctl.d"
	case u != realRoot && is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		f.Message = "AppArmor restricts them, as on Ubuntu 24.04 and later"
		f.Fix = "give " + runc + " an AppArmor profile with the rule userns; or run Croft as root; or, for every program: " +
			"sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"
	default:
		f.Verdict, f.Message = diagnosis.OK, "no setting of the kernel forbids them"
	}
	return f
}

func diagnoseCgroups(u user) diagnosis.Finding {
	const check = "cgroups"
	switch delegated := chooseCgroup("trial", u) != (cgroup{}); {
	case delegated && unified():
		return diagnosis.Finding{Check: check, Verdict: diagnosis.OK, Message: "version 2, which can limit cores and mem"}
	case delegated:
		return diagnosis.Finding{Check: check, Verdict: diagnosis.OK, Message: "version 1, which can limit cores and mem"}
	case unified():
		return diagnosis.Finding{
			Check: check, Verdict: diagnosis.Warning, Message: "the controllers cpu and memory are not delegated to this user, so cores and mem are not enforced",
			Fix: "set Delegate=cpu memory pids under [Service] with: sudo systemctl edit user@.service; and log in again",
		}
	}
	return diagnosis.Finding{
		Check: check, Verdict: diagnosis.Warning, Message: "version 1 is closed to this user, so cores and mem are not enforced",
		Fix: "run Croft as root, or boot with systemd.unified_cgroup_hierarchy=1",
	}
}
