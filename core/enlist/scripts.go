package enlist

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
)

// ClaimSuffix follows the name of the agent's directory in that of the claim: the file
// that says whose the host is. It has a line of tags, and another once the agent is
// installed. It is made first, whole or not at all, and removed last.
const ClaimSuffix = ".claim"

// Shell is the command that takes any of the scripts on its standard input. So no
// secret is among any process's arguments.
const Shell = "sh -s"

// The exit codes by which Install says that it has changed nothing.
const (
	ExitTaken   = 73
	ExitNotRoot = 77
)

const (
	paths      = "dir=" + launch.AgentDir + "\nclaim=$dir" + ClaimSuffix + "\n"
	factPrefix = "croft-"
)

// whole has the shell read all of a script before it runs any, and keeps the rest of
// it from the commands that it runs.
func whole(script string) string { return "{\n" + script + "\n} </dev/null\n" }

// List prints the Facts that say whose the host is, and needs no privilege.
func List() string { return whole(listScript) }

const listScript = paths + `
echo "croft-uname $(uname -s) $(uname -m)"
[ ! -e "$claim" ] || sed 's/^/croft-claim /' "$claim" || exit
[ ! -e "$dir" ] || echo croft-occupied`

// Survey prints all the Facts.
func Survey() string {
	return whole(listScript + `
echo "croft-cores $(getconf _NPROCESSORS_ONLN 2>/dev/null || nproc)"
echo "croft-mem $(awk '/^MemTotal/ { print $2 }' /proc/meminfo 2>/dev/null)"
echo "croft-disk $(df -Pk "${dir%/*}" | awk 'NR == 2 { print $2 }')"
[ "$(id -u)" != 0 ] && ! sudo -n true 2>/dev/null || echo croft-root`)
}

// Facts are what a host says of itself. A number that it does not know is 0.
type Facts struct {
	Platform launch.Platform

	// Claim has the tags of whoever has taken the host, and Installed says that they
	// got to the end. Occupied is also set by an agent that came some other way.
	Claim               instance.Tags
	Installed, Occupied bool

	Cores     int
	Mem, Disk constraints.Size

	// Root is set if the user can act as root without a password.
	Root bool
}

// ParseFacts reads the output of List or Survey, among whatever a login prints.
func ParseFacts(output string) (f Facts, err error) {
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, _ := strconv.Atoi(value)
		switch name {
		case factPrefix + "uname":
			system, hardware, _ := strings.Cut(value, " ")
			f.Platform = launch.ParseUname(system, hardware)
		case factPrefix + "claim":
			f.Occupied, f.Installed = true, f.Claim != nil
			if f.Claim == nil && (json.Unmarshal([]byte(value), &f.Claim) != nil || f.Claim == nil) {
				return f, errors.Errorf("cannot read %s%s", launch.AgentDir, ClaimSuffix)
			}
		case factPrefix + "occupied":
			f.Occupied = true
		case factPrefix + "cores":
			f.Cores = n
		case factPrefix + "mem":
			f.Mem = constraints.Size(n >> 10)
		case factPrefix + "disk":
			f.Disk = constraints.Size(n >> 10)
		case factPrefix + "root":
			f.Root = true
		}
	}
	if f.Platform.OS == "" {
		return f, errors.Errorf("the login has no POSIX shell; it said: %s", text.Line(output))
	}
	return f, nil
}

// Taken says who has the host, if anybody has.
func (f Facts) Taken() error {
	const wayOut = "if that is gone for good, " + UninstallByHand
	switch {
	case f.Claim != nil && !f.Installed:
		return errors.Errorf("it is being enlisted, or that was cut short; if so, on the host, run: sudo %[1]s/croft agent uninstall; sudo rm -rf %[1]s %[1]s%s",
			launch.AgentDir, ClaimSuffix)
	case f.Claim != nil:
		return errors.Errorf("it is already enlisted, as machine %s of the model %s; %s", f.Claim[instance.TagMachine], f.Claim[instance.TagModel], wayOut)
	case f.Occupied:
		return errors.Errorf("it is already enlisted: it has an agent in %s; %s", launch.AgentDir, wayOut)
	}
	return nil
}

// mine tests for the claim of a token. The lock makes a script that is left over from
// a broken connection take turns with the next.
func mine(token instance.Token) string {
	return paths + fmt.Sprintf(`
mine() { grep -qF %s "$claim" 2>/dev/null; }
lock() { mine && exec 9<"$claim" && { flock 9 2>/dev/null || :; } && mine; }
`, text.ShellQuote(fmt.Sprintf("%q:%q", instance.TagToken, token)))
}

// Install claims the host unless it is taken, and runs the user data. With the same
// token it finishes what was begun. Password is that for sudo, if it needs one.
func Install(tags instance.Tags, userData, password string) string {
	claim, _ := json.Marshal(tags) // strings always encode
	return asRoot(password, mine(tags.Token())+fmt.Sprintf(`
if [ ! -e "$dir" ] && [ ! -e "$claim" ]; then
	mkdir -p "${dir%%/*}" && printf '%%s\n' %s >"$claim.$$" && chmod 644 "$claim.$$" || exit
	ln "$claim.$$" "$claim" 2>/dev/null
	rm -f "$claim.$$"
fi
lock || { echo "it is already enlisted" >&2; exit %d; }
printf %%s %s | CROFT_AGENT_DIR=$dir CROFT_FETCH_TRIES=2 sh 9<&- || exit
`, text.ShellQuote(string(claim)), ExitTaken, text.ShellQuote(userData))+markInstalled)
}

const markInstalled = `[ "$(wc -l <"$claim")" -gt 1 ] || echo installed >>"$claim"`

// Finish starts the agent of an Install that was cut short after it had put that in place.
func Finish(token instance.Token, password string) string {
	return asRoot(password, mine(token)+`lock && "$dir/croft" agent start --dir "$dir" 9<&- || exit
`+markInstalled)
}

// TryRoot changes nothing, and fails if the user cannot be root.
func TryRoot(password string) string { return asRoot(password, ":") }

// Uninstall frees the host if a token has claimed it, and otherwise touches nothing.
func Uninstall(token instance.Token, password string) string {
	return asRoot(password, mine(token)+fmt.Sprintf(`
lock || exit 0
[ ! -f "$dir/%s" ] || [ ! -x "$dir/croft" ] || "$dir/croft" agent uninstall --dir "$dir" 9<&- || exit
! mine || { rm -rf "$dir" && rm -f "$claim"; }`, launch.AgentFile))
}

func asRoot(password, script string) string {
	return whole(fmt.Sprintf(`script=%s
password=%s
if [ "$(id -u)" = 0 ]; then
	printf %%s "$script" | sh
elif sudo -n true 2>/dev/null; then
	printf %%s "$script" | sudo -n sh
elif [ -n "$password" ] && printf '%%s\n' "$password" | sudo -kS -p '' true 2>/dev/null; then
	printf '%%s\n%%s' "$password" "$script" | sudo -kS -p '' sh
else
	echo "$(id -un) is not root, and sudo ${password:+refuses the password or }does not let it be" >&2
	exit %d
fi`, text.ShellQuote(whole(script)), text.ShellQuote(password), ExitNotRoot))
}

// LastLines returns the end of what a script that failed has said, which has the cause.
func LastLines(said string) string {
	const most = 3
	lines := strings.Split(strings.TrimSpace(said), "\n")
	return strings.Join(lines[max(0, len(lines)-most):], "; ")
}

// UninstallByHand tells a user how to free a host that the controller cannot.
const UninstallByHand = "on the host, run: sudo " + launch.AgentDir + "/croft agent uninstall"
