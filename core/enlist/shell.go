package enlist

import (
	"fmt"
	"strings"

	"github.com/croftworks/croft/core/text"
)

// Shell is the command that runs any of the scripts, which it takes on its standard input. So no
// secret is ever among the arguments of a process, where other users of the host could read it.
const Shell = "sh -s"

// The exit codes by which a script says that it has changed nothing.
const (
	// ExitTaken says that the host is claimed with another token, or has an agent already.
	ExitTaken = 73

	// ExitNotRoot says that the user is not root, and cannot become root through sudo.
	ExitNotRoot = 77
)

// asOneCommand wraps a script that a shell reads from its standard input. The braces make the shell
// read all of the script before it runs any, so a broken connection cannot run a part. The
// redirection keeps the script's commands from reading that input themselves.
func asOneCommand(script string) string {
	return "{\n" + script + "\n} </dev/null\n"
}

// asRoot wraps a script so that it runs as root: directly, through sudo, or through sudo with a
// password. With -S, sudo takes the password from the first line of its input. With -k it does so
// even if it remembers one, so that the password never reaches the shell as a command.
func asRoot(password, script string) string {
	const wrapper = `script=%s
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
fi`
	quotedScript := text.ShellQuote(asOneCommand(script))
	return asOneCommand(fmt.Sprintf(wrapper, quotedScript, text.ShellQuote(password), ExitNotRoot))
}

// TryRoot returns a script that changes nothing, and fails if the user cannot become root. The
// password is for sudo, and may be empty.
func TryRoot(password string) string {
	const doNothing = ":"
	return asRoot(password, doNothing)
}

// LastLines returns the last three lines that a failed script printed, as one line. The cause of
// the failure is usually among them.
func LastLines(output string) string {
	const maxLines = 3
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if len(lines) > maxLines {
		lines = lines[len(lines)-maxLines:]
	}
	return strings.Join(lines, "; ")
}
