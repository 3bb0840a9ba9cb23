package enlist

import (
	"encoding/json"
	"fmt"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
)

// ClaimSuffix is added to the name of the agent's directory to give the name of the claim file,
// which says whose the host is.
//
// The file's first line has the instance's tags in JSON. A second line is added once the agent is
// installed. The file is made before anything else, whole or not at all, and is removed last.
const ClaimSuffix = ".claim"

// UninstallByHand tells a user how to free a host that the controller cannot free.
const UninstallByHand = "on the host, run: sudo " + launch.AgentDir + "/croft agent uninstall"

// setPaths begins each script, and sets the variables $dir and $claim.
const setPaths = "dir=" + launch.AgentDir + "\nclaim=$dir" + ClaimSuffix + "\n"

// markInstalled adds the second line to the claim file, unless that line is there.
const markInstalled = `[ "$(wc -l <"$claim")" -gt 1 ] || echo installed >>"$claim"`

// claimPrelude begins a script that acts for one token. It defines two shell functions:
//
//   - mine succeeds if the claim file has the token.
//   - lock waits for a lock on the claim file, and succeeds if the claim is the token's both before
//     and after. So a script that is left over from a broken connection takes turns with the next.
//
// The lock is held on descriptor 9. A command that starts the agent closes that descriptor with
// 9<&-, or the agent would hold the lock for good. On a host without flock, scripts run without a
// lock.
func claimPrelude(token instance.Token) string {
	const functions = `
mine() { grep -qF %s "$claim" 2>/dev/null; }
lock() { mine && exec 9<"$claim" && { flock 9 2>/dev/null || :; } && mine; }
`
	tokenTagInJSON := fmt.Sprintf("%q:%q", instance.TagToken, token)
	return setPaths + fmt.Sprintf(functions, text.ShellQuote(tokenTagInJSON))
}

// Install returns a script that claims the host with an instance's tags, and then runs the user
// data. The script exits with ExitTaken if the host is somebody else's. Run again with the same
// token, it finishes what was begun. The password is for sudo, and may be empty.
func Install(tags instance.Tags, userData, password string) string {
	// The claim is written under another name and then linked, since ln fails if the claim exists.
	// So of two scripts that race, one wins, and nobody sees half of a claim.
	const claimAndInstall = `
if [ ! -e "$dir" ] && [ ! -e "$claim" ]; then
	mkdir -p "${dir%%/*}" && printf '%%s\n' %s >"$claim.$$" && chmod 644 "$claim.$$" || exit
	ln "$claim.$$" "$claim" 2>/dev/null
	rm -f "$claim.$$"
fi
lock || { echo "it is already enlisted" >&2; exit %d; }
printf %%s %s | CROFT_AGENT_DIR=$dir CROFT_FETCH_TRIES=2 sh 9<&- || exit
`
	claim, _ := json.Marshal(tags) // Strings always encode.
	body := fmt.Sprintf(claimAndInstall, text.ShellQuote(string(claim)), ExitTaken, text.ShellQuote(userData))
	return asRoot(password, claimPrelude(tags.Token())+body+markInstalled)
}

// Finish returns a script for a host whose installation was cut short after the agent was in place.
// The script starts that agent, and needs no user data.
func Finish(token instance.Token, password string) string {
	const startAgent = `lock && "$dir/croft" agent start --dir "$dir" 9<&- || exit` + "\n"
	return asRoot(password, claimPrelude(token)+startAgent+markInstalled)
}

// Uninstall returns a script that frees the host if the token has claimed it. If another token has,
// or none, the script touches nothing and succeeds.
func Uninstall(token instance.Token, password string) string {
	// An agent that is in place uninstalls itself. If the claim is still there after that, or there
	// was no agent, the script removes the directory and then the claim.
	const uninstall = `
lock || exit 0
[ ! -f "$dir/` + launch.AgentFile + `" ] || [ ! -x "$dir/croft" ] || ` +
		`"$dir/croft" agent uninstall --dir "$dir" 9<&- || exit
! mine || { rm -rf "$dir" && rm -f "$claim"; }`
	return asRoot(password, claimPrelude(token)+uninstall)
}
