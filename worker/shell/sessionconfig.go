package shell

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/internal/account"
)

// A sessionConfig is what the commands of one call have in common.
type sessionConfig struct {
	scripts ScriptDir

	// variables are added to the environment of a script.
	variables map[string]string

	// userErr is set if the machine lacks the user, and then no command runs.
	user    account.Account
	userErr error

	// startsAtHome has a command begin in the user's home, even if it is no login.
	startsAtHome bool
}

// with returns a copy that has more variables.
func (c sessionConfig) with(variables map[string]string) sessionConfig {
	c.variables = maps.Clone(c.variables)
	maps.Copy(c.variables, variables)
	return c
}

// A program is all that is needed to start a process.
type program struct {
	// name is looked up on the PATH of env. The first of args is what the process takes for its name.
	name string
	args []string

	dir  string
	env  []string
	user account.Account

	// terminal is nil for a process that has pipes.
	terminal *remote.Size
}

// programFor works out how a user's command is started.
func (c sessionConfig) programFor(command remote.Command) program {
	p := program{args: command.Args, user: c.user, terminal: command.Terminal}
	c = c.with(c.user.Env)
	if command.Terminal != nil {
		c.variables["TERM"] = command.Term
	}

	if command.Login {
		p.name = c.user.Shell()
		p.args = loginArguments(p.name, command.Args)
		c.variables["SHELL"] = p.name
	} else {
		p.name = command.Args[0]
	}

	p.env = c.scripts.Environ(c.variables)
	if command.Login || c.startsAtHome || !c.user.IsAgentsOwn() {
		p.dir = existingDirOrRoot(lastValue(p.env, "HOME"))
	} else {
		// If this fails, the command begins in the root. A machine whose disk is full needs a command most of all.
		_ = c.scripts.MakeDirs()
		p.dir = existingDirOrRoot(c.scripts.WorkDir())
	}
	return p
}

// loginArguments returns those of a shell. One word is a command line, and several are a program with its arguments.
func loginArguments(shell string, words []string) []string {
	name := filepath.Base(shell)
	switch len(words) {
	case 0:
		return []string{"-" + name} // The dash makes it a login shell.
	case 1:
		return []string{name, "-c", words[0]}
	}

	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.ShellQuote(word)
	}
	return []string{name, "-c", strings.Join(quoted, " ")}
}

func existingDirOrRoot(dir string) string {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "/"
	}
	return dir
}

// lastValue returns the value that counts of a variable in an environment, or "".
func lastValue(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, isIt := strings.CutPrefix(pair, name+"="); isIt {
			return value
		}
	}
	return ""
}
