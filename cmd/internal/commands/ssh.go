package commands

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/relay"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/core/text"
)

// poolsUserLogin is the name with which OpenSSH logs in unless it is given one. It stands for the pool's user.
const poolsUserLogin = "pool-user"

// sshCommand is croft ssh.
type sshCommand struct {
	*session

	withTerminal bool
	user         string
	asProxy      bool
}

func newSSHCommand(s *session) *cobra.Command {
	c := &sshCommand{session: s}
	command := &cobra.Command{
		Use:   "ssh MACHINE [-- COMMAND]",
		Short: "Log in to a machine, or run a command in its user's shell",
		Long: `Log in to a machine as its pool's user, through its agent. It needs no key, no open
port and no sshd. A machine that idle-stop has stopped is started first.
One argument after -- is a command line for the user's shell, and several are a
program with its arguments. The exit code is as with croft exec.
To use ssh itself, scp, rsync, git or an editor, see croft ssh-config.`,
		Example: `  croft ssh box
  croft ssh box -- 'make test | tail'`,
		Args:              rangeArgs(1, unlimited),
		ValidArgsFunction: s.completeWith(s.machineNames),
	}
	s.runsRemoteCommand(command, c.run)
	command.Flags().BoolVarP(&c.withTerminal, "tty", "t", false, "give a command a terminal")
	command.Flags().BoolVar(&c.asProxy, "stdio", false, "carry the SSH protocol on input and output, as OpenSSH's ProxyCommand")
	addUserFlag(command, &c.user)
	return command
}

func (c *sshCommand) run(ctx context.Context, args []string) error {
	machine, commandLine := strings.TrimSuffix(args[0], remote.HostSuffix), args[1:]
	if user, rest, hasUser := strings.Cut(machine, "@"); hasUser {
		c.user = user
		machine = rest
	}
	if c.user == poolsUserLogin {
		c.user = ""
	}

	if c.asProxy {
		tunnel, err := relay.OpenTunnel(ctx, c.client, c.modelName(), machine, c.user)
		if err != nil {
			return err
		}
		defer func() { _ = tunnel.Close() }()
		return tunnel.Carry(c.stdin, c.stdout)
	}

	isInteractive := len(commandLine) == 0 && c.stdinIsTerminal()
	login := relay.Command{Client: c.client, Model: c.modelName(), Machine: machine, Args: commandLine, User: c.user, Login: true}
	return c.runRemote(ctx, login, c.withTerminal || isInteractive)
}

func newSSHConfigCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "ssh-config",
		Short: "Print the OpenSSH settings with which ssh NAME.croft works",
		Long: `Print a block for ~/.ssh/config. With it, ssh, scp, sftp, rsync, git and editors
reach each of the model's machines as NAME.croft or ID.croft.
It also stores the key by which OpenSSH checks the machines' host keys.`,
		Example: `  croft ssh-config >>~/.ssh/config
  ssh box.croft`,
		Args: exactArgs(0),
		RunE: s.withController(s.printSSHConfig),
	}
}

// sshConfigFormat takes the suffix of host names, the login name, the proxy's command line and the known hosts.
// Its first cipher is the quickest that both ends have.
const sshConfigFormat = `
Host *%s
  User %s
  ProxyCommand %s --user '%%r' -- '%%n'
  UserKnownHostsFile "%s"
  StrictHostKeyChecking yes
  CheckHostIP no
  UpdateHostKeys no
  Ciphers aes128-gcm@openssh.com,chacha20-poly1305@openssh.com
`

func (s *session) printSSHConfig(ctx context.Context, _ []string) error {
	authority, err := s.client.GetSSHAuthority(ctx, &croftv1.GetSSHAuthorityRequest{Model: s.modelName()})
	if err != nil {
		return err
	}
	knownHosts, err := s.home.TrustSSHAuthority(fmt.Sprintf("@cert-authority *%s %s", remote.HostSuffix, text.Line(authority.GetPublicKey())))
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return errors.Trace(err)
	}

	block, err := sshConfigBlock(program, string(s.home), s.modelName(), knownHosts)
	if err != nil {
		return err
	}
	if os.Getenv(tokenVariable) != "" {
		s.notef("The block holds no token. Keep %s set when you run ssh, or store it with: croft login", tokenVariable)
	}
	_, err = fmt.Fprint(s.stdout, block)
	return errors.Trace(err)
}

func sshConfigBlock(program, home, model, knownHosts string) (string, error) {
	if all := program + home + model; strings.ContainsAny(all, "\"\n\\") || strings.Contains(all, "${") {
		return "", errors.Errorf("OpenSSH's settings cannot hold the paths %q and %q; move them", program, home)
	}

	// OpenSSH expands a percent sign in both settings, and has a shell read the first.
	escape := strings.NewReplacer("%", "%%").Replace
	proxy := mapSlice([]string{"env", "CROFT_HOME=" + home, program, "ssh", "--stdio", "-m", model}, text.ShellQuote)
	return fmt.Sprintf(sshConfigFormat, remote.HostSuffix, poolsUserLogin, escape(strings.Join(proxy, " ")), escape(knownHosts)), nil
}
