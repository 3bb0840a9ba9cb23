package parts

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/juju/errors"
)

// The organisation and the repository that a new Gitea has.
const (
	GiteaOrganisation = "acme"
	GiteaRepository   = GiteaOrganisation + "/app"
)

const giteaAdmin = "owner"

// giteaTokenLine finds a token among the lines that Gitea logs, as it does of a slow query on a busy host.
var giteaTokenLine = regexp.MustCompile(`(?m)^[0-9a-f]{40}$`)

// giteaConfig takes the directory and the port. It has Gitea call nothing beyond loopback.
const giteaConfig = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]s
ROOT_URL = http://127.0.0.1:%[2]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[actions]
DEFAULT_ACTIONS_URL = self
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// GiteaRunner returns the path of Gitea's runner.
func GiteaRunner() (string, error) {
	return findProgram("gitea-runner", installedDir("gitea-runner"))
}

func giteaProgram() (string, error) {
	return findProgram("gitea", installedDir("gitea"))
}

func checkGitea() error {
	if _, err := giteaProgram(); err != nil {
		return err
	}
	_, err := GiteaRunner()
	return err
}

// Gitea is a real Gitea on loopback.
type Gitea struct {
	URL string

	// Token is its admin's, with every right.
	Token string

	dir    string
	server *exec.Cmd
	exited chan struct{}
}

// StartGitea starts a server that keeps its files in a directory, and has one empty repository.
func StartGitea(ctx context.Context, dir string) (*Gitea, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	g := &Gitea{URL: "http://127.0.0.1:" + port, dir: dir}
	if err := g.install(ctx, port); err != nil {
		return nil, err
	}
	if err := g.Start(); err != nil {
		return nil, err
	}
	if err := g.createRepository(ctx); err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

func (g *Gitea) command(ctx context.Context, args ...string) *exec.Cmd {
	program, _ := giteaProgram() // If it is missing, the command fails.
	command := exec.CommandContext(ctx, program, append([]string{"--config", filepath.Join(g.dir, "app.ini")}, args...)...)
	command.Dir = g.dir
	command.Env = []string{"HOME=" + g.dir, "USER=" + os.Getenv("USER"), "PATH=" + filepath.Dir(program) + ":" + Path()}
	return command
}

func (g *Gitea) run(ctx context.Context, args ...string) (string, error) {
	output, err := g.command(ctx, args...).CombinedOutput()
	return string(output), errors.Annotatef(err, "gitea %v: %s", args, output)
}

func (g *Gitea) install(ctx context.Context, port string) error {
	if err := os.MkdirAll(g.dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(filepath.Join(g.dir, "app.ini"), fmt.Appendf(nil, giteaConfig, g.dir, port), 0o600); err != nil {
		return errors.Trace(err)
	}
	if _, err := g.run(ctx, "migrate"); err != nil {
		return err
	}
	_, err := g.run(ctx, "admin", "user", "create", "--admin", "--username", giteaAdmin, "--random-password",
		"--email", giteaAdmin+"@example.invalid", "--must-change-password=false")
	if err != nil {
		return err
	}
	g.Token, err = g.NewToken(ctx, "all")
	return err
}

// NewToken returns a token of the admin's that has only some scopes, which have commas between them.
func (g *Gitea) NewToken(ctx context.Context, scopes string) (string, error) {
	output, err := g.run(ctx, "admin", "user", "generate-access-token", "--username", giteaAdmin,
		"--token-name", scopes, "--scopes", scopes, "--raw")
	if err != nil {
		return "", err
	}
	token := giteaTokenLine.FindString(output)
	if token == "" {
		return "", errors.Errorf("gitea printed no token: %s", output)
	}
	return token, nil
}

// Start starts the server, which must not be running.
func (g *Gitea) Start() error {
	log, err := os.OpenFile(filepath.Join(g.dir, "log.txt"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = log.Close() }()
	g.server = g.command(context.Background(), "web")
	g.server.Stdout = log
	g.server.Stderr = log
	if err := g.server.Start(); err != nil {
		return errors.Trace(err)
	}

	g.exited = make(chan struct{})
	go func() {
		defer close(g.exited)
		_ = g.server.Wait() // It only ever ends by a kill.
	}()
	if err := awaitServer(strings.TrimPrefix(g.URL, "http://"), g.exited); err != nil {
		g.Stop()
		output, _ := os.ReadFile(log.Name())
		return errors.Annotatef(err, "gitea said: %s", output)
	}
	return nil
}

// Stop kills the server, unless it has ended.
func (g *Gitea) Stop() {
	_ = g.server.Process.Kill()
	<-g.exited
}

// Call makes a call to the API as the admin. The body and the answer may be nil.
func (g *Gitea) Call(ctx context.Context, method, path string, body, answer any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return errors.Trace(err)
	}
	request, err := http.NewRequestWithContext(ctx, method, g.URL+"/api/v1/"+path, bytes.NewReader(encoded))
	if err != nil {
		return errors.Trace(err)
	}
	request.Header.Set("Authorization", "token "+g.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()

	content, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		return errors.Errorf("%s %s: %s: %s (%v)", method, path, response.Status, content, err)
	}
	if answer == nil {
		return nil
	}
	return errors.Trace(json.Unmarshal(content, answer))
}

func (g *Gitea) createRepository(ctx context.Context) error {
	if err := g.Call(ctx, http.MethodPost, "orgs", map[string]any{"username": GiteaOrganisation}, nil); err != nil {
		return err
	}
	repository := map[string]any{"name": filepath.Base(GiteaRepository), "auto_init": true, "default_branch": "main"}
	return g.Call(ctx, http.MethodPost, "orgs/"+GiteaOrganisation+"/repos", repository, nil)
}

// A Workflow has some jobs that are alike, and runs only when it is dispatched.
type Workflow struct {
	Name  string
	Label string
	Jobs  int

	// Script is the one step of each job, which has its number in $N.
	Script string
}

const workflowTemplate = `on: workflow_dispatch
jobs:
  %s:
    runs-on: %s
    strategy: {fail-fast: false, matrix: {n: %s}}
    steps:
      - {shell: sh, env: {N: "${{ matrix.n }}"}, run: %q}
`

// AddWorkflow commits a workflow to the repository.
func (g *Gitea) AddWorkflow(ctx context.Context, w Workflow) error {
	numbers := make([]string, w.Jobs)
	for i := range numbers {
		numbers[i] = fmt.Sprint(i)
	}
	content := fmt.Appendf(nil, workflowTemplate, w.Name, w.Label, "["+strings.Join(numbers, ", ")+"]", w.Script)
	file := map[string]any{"content": base64.StdEncoding.EncodeToString(content)}
	return g.Call(ctx, http.MethodPost, "repos/"+GiteaRepository+"/contents/.gitea/workflows/"+w.Name+".yaml", file, nil)
}

// Dispatch queues the jobs of a workflow.
func (g *Gitea) Dispatch(ctx context.Context, workflow string) error {
	path := "repos/" + GiteaRepository + "/actions/workflows/" + workflow + ".yaml/dispatches"
	return g.Call(ctx, http.MethodPost, path, map[string]any{"ref": "main"}, nil)
}

// CountJobs counts the repository's jobs that have a status, such as "queued", "in_progress" or "success".
func (g *Gitea) CountJobs(ctx context.Context, status string) (int, error) {
	return g.count(ctx, "repos/"+GiteaRepository+"/actions/jobs?page=1&limit=1&status="+status)
}

// CountRunners counts the runners of the whole server.
func (g *Gitea) CountRunners(ctx context.Context) (int, error) {
	return g.count(ctx, "admin/actions/runners")
}

func (g *Gitea) count(ctx context.Context, path string) (int, error) {
	var list struct {
		Total int `json:"total_count"`
	}
	err := g.Call(ctx, http.MethodGet, path, nil, &list)
	return list.Total, err
}

// packRunnerRoot runs the script in $1 to fill a directory in $2 with BusyBox. It adds the runner in $3 and
// a user for it, as the manual's image has, and packs the directory.
const packRunnerRoot = `"$1" "$2/files"
cp "$3" "$2/files/bin/gitea-runner"
echo runner:x:1000:1000::/tmp:/bin/sh >>"$2/files/etc/passwd"
tar -C "$2/files" -cf "$2/layer.tar" .`

// WriteGiteaRunnerImage writes an image with BusyBox and Gitea's runner to a file, as docker save would.
func WriteGiteaRunnerImage(ctx context.Context, file string) error {
	runner, err := GiteaRunner()
	if err != nil {
		return err
	}
	root := file + ".root"
	defer func() { _ = os.RemoveAll(root) }()
	pack := exec.CommandContext(ctx, "sh", "-ec", packRunnerRoot, "sh", Script("small-root"), root, runner)
	if output, err := pack.CombinedOutput(); err != nil {
		return errors.Annotatef(err, "cannot gather the image's files: %s", output)
	}
	image, err := ImageOf(filepath.Join(root, "layer.tar"))
	if err != nil {
		return err
	}
	return errors.Trace(tarball.WriteToFile(file, name.MustParseReference("runner:1"), image))
}
