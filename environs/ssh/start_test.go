package ssh

import (
	"bytes"
	"errors"
	"io"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/testfiles"
)

// The scripts in testing/e2e use a real sshd. The server of these tests speaks SSH on loopback, but
// runs nothing: it answers each script with the next of its replies.

// A reply is how a script ends.
type reply struct {
	stdout, stderr string
	exitStatus     uint32

	// hangUp closes the connection before the script has ended.
	hangUp bool
}

const (
	linuxFacts = "croft-uname Linux x86_64\n"
	claimFacts = linuxFacts + `croft-claim {"croft-token": "` + testToken + `"}` + "\n"
)

var (
	freeHost = reply{stdout: linuxFacts + "croft-root\n"}
	success  = reply{}
)

// A testServer is an SSH server, and an environ that has the server as its only host.
type testServer struct {
	*environ
	listener net.Listener
	config   *ssh.ServerConfig
	replies  chan reply
}

func startServer(t *testing.T, replies ...reply) testServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	hostKey, clientKey := newKey(t), newKey(t)
	testfiles.Write(t, filepath.Join(useEmptyHome(t), "known_hosts"), knownhosts.Line([]string{address}, hostKey.PublicKey()))

	server := testServer{environ: &environ{}, listener: listener, replies: make(chan reply, len(replies))}
	for _, r := range replies {
		server.replies <- r
	}
	close(server.replies)
	server.config = &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !bytes.Equal(key.Marshal(), clientKey.PublicKey().Marshal()) {
				return nil, errors.New("unknown key")
			}
			return &ssh.Permissions{}, nil
		},
	}
	server.config.AddHostKey(hostKey)

	var serving sync.WaitGroup
	serving.Go(server.serve)
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	require.NoError(t, server.SetConfig(environs.Config{
		Settings: model.Settings{"hosts": address},
		Secrets:  model.Secrets{"SSH_KEY": clientKey.pem},
	}))
	return server
}

func (s testServer) serve() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.answerOneScript(conn)
		_ = conn.Close()
	}
}

func (s testServer) answerOneScript(conn net.Conn) {
	sshConn, channels, globalRequests, err := ssh.NewServerConn(conn, s.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(globalRequests)
	session, requests, err := (<-channels).Accept()
	if err != nil {
		return
	}
	execRequest := <-requests
	_ = execRequest.Reply(true, nil)
	_, _ = io.Copy(io.Discard, session)

	r := <-s.replies
	if r.hangUp {
		return
	}
	_, _ = io.WriteString(session, r.stdout)
	_, _ = io.WriteString(session.Stderr(), r.stderr)
	_, _ = session.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{Status: r.exitStatus}))
	_ = session.Close()
	_ = sshConn.Wait()
}

func (s testServer) params() launch.Params {
	return launch.Params{
		Token: testToken,
		Tags:  instance.Tags{instance.TagToken: testToken},
		Zone:  s.listener.Addr().String(),
		Agent: launch.Agent{Controller: launch.Controller{
			Binaries: []launch.Binary{{Platform: launch.Platform{OS: "linux", Arch: "amd64"}}},
		}},
	}
}

func TestAStartInstallsOnlyWhatIsMissing(t *testing.T) {
	for name, replies := range map[string][]reply{
		"a free host":        {freeHost, success},
		"an unfinished host": {{stdout: claimFacts}, success},
		"a finished host":    {{stdout: claimFacts + "croft-claim installed\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			spare := reply{exitStatus: 1}
			server := startServer(t, append(replies, spare)...)
			started, err := server.StartInstance(t.Context(), server.params())
			require.NoError(t, err)
			assert.EqualValues(t, "root@"+server.params().Zone+"/"+testToken, started.ID)
			assert.Len(t, server.replies, 1, "only the spare reply is left")
		})
	}
}

func TestAFailedStartMovesOnOnlyIfItsHostIsSurelyUnchanged(t *testing.T) {
	broken := reply{stderr: "curl: not found\n", exitStatus: 1}
	for name, test := range map[string]struct {
		replies     []reply
		wantMovesOn bool
	}{
		"the host has no shell":    {replies: []reply{{stdout: "Welcome"}}, wantMovesOn: true},
		"the host is taken":        {replies: []reply{{stdout: linuxFacts + "croft-occupied\n"}}, wantMovesOn: true},
		"another start was faster": {replies: []reply{freeHost, {exitStatus: enlist.ExitTaken}}, wantMovesOn: true},
		"the user is not root":     {replies: []reply{freeHost, {exitStatus: enlist.ExitNotRoot}}, wantMovesOn: true},
		"the install is undone":    {replies: []reply{freeHost, broken, success}, wantMovesOn: true},
		"the undoing fails":        {replies: []reply{freeHost, broken, broken}},
		"the connection breaks":    {replies: []reply{freeHost, {hangUp: true}}},
	} {
		t.Run(name, func(t *testing.T) {
			spare := success
			server := startServer(t, append(test.replies, spare)...)
			_, err := server.StartInstance(t.Context(), server.params())
			require.Error(t, err)
			assert.Equal(t, test.wantMovesOn, environs.Classify(err).NothingCreated)
			assert.Equal(t, test.wantMovesOn, environs.Classify(err).Kind == environs.Capacity)
			assert.Len(t, server.replies, 1, "only the spare reply is left")
		})
	}
}

func TestABaseOrAnInstanceTypeIsRefusedForGood(t *testing.T) {
	for _, params := range []launch.Params{
		{Base: "debian@12"},
		{Constraints: constraints.Value{InstanceTypes: []string{"big"}}},
	} {
		_, err := (&environ{}).StartInstance(t.Context(), params)
		assert.Equal(t, environs.Permanent, environs.Classify(err).Kind)
	}
}

func TestAFailedScriptIsQuotedWithItsHost(t *testing.T) {
	server := startServer(t, reply{stderr: "the disk is read-only\n", exitStatus: 1})
	host := "root@" + server.params().Zone
	err := server.DestroyInstances(t.Context(), []instance.ID{"no-such-id", instance.ID(host + "/" + testToken)})
	assert.EqualError(t, err, host+": the disk is read-only")
}

func TestVerifyNeedsAHostThatIsUpAndAWayToBeRoot(t *testing.T) {
	server := startServer(t, freeHost, reply{stdout: linuxFacts})
	assert.NoError(t, server.Verify(t.Context()))
	assert.ErrorContains(t, server.Verify(t.Context()), "the user is not root, and sudo needs a password")

	server.cloud.Load().login.credentialKey = newKey(t)
	assert.ErrorIs(t, server.Verify(t.Context()), errLoginRefused)
}

func TestAHostMayFallShortOfASizeByATenth(t *testing.T) {
	platform := launch.Platform{OS: "linux", Arch: "amd64"}
	host := enlist.Facts{Platform: platform, Cores: 2, Mem: 900, Disk: 9000}
	controller := launch.Controller{Binaries: []launch.Binary{{Platform: platform}}}
	check := func(wanted constraints.Value) error {
		return checkHostFits(host, launch.Params{Constraints: wanted, Agent: launch.Agent{Controller: controller}})
	}

	assert.NoError(t, check(constraints.Value{Arch: "amd64", Cores: 2, Mem: 1000, RootDisk: 10000}))
	assert.EqualError(t, check(constraints.Value{Arch: "arm64"}), "it is linux/amd64")
	assert.EqualError(t, check(constraints.Value{Cores: 3}), "it has 2 cores")
	assert.EqualError(t, check(constraints.Value{Mem: 1001}), "it has 900M of memory")
	assert.EqualError(t, check(constraints.Value{RootDisk: 10001}), "it has a disk of 9000M")
	assert.ErrorContains(t, checkHostFits(host, launch.Params{}), "the controller has no agent for linux/amd64")
}
