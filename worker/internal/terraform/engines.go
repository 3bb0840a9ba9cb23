// Package terraform runs OpenTofu and Terraform so that no state is lost: it
// finds or downloads them, starts and stops them, and reads what they leave.
package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// Program is an engine on this host.
type Program struct {
	template.Engine
	Path string
}

// Engines are the engines that an executor has, or can get.
type Engines struct {
	// Paths are the programs to use in the place of those on PATH.
	Paths map[template.EngineName]string

	// Dir keeps the engines that were downloaded. Downloader is nil if none may be.
	Dir        string
	Downloader *Downloader

	// sandbox is nil while there is none. Asking an engine its version runs no code of a job's.
	sandbox atomic.Pointer[Sandbox]

	mu     sync.Mutex
	probed map[string]probe
}

// A probe is what a program said of its version, while it was that file.
type probe struct {
	file    fs.FileInfo
	version string
	err     error
	at      time.Time
}

// probeTimeout is how long a program has to answer, and how long one that has
// failed is left alone.
const probeTimeout = 30 * time.Second

func (p probe) holdsFor(file fs.FileInfo) bool {
	return os.SameFile(p.file, file) && p.file.ModTime().Equal(file.ModTime()) && (p.err == nil || time.Since(p.at) < probeTimeout)
}

// UseSandbox has engines asked for their versions in a sandbox from now on, so that one which cannot
// run there is not offered.
func (e *Engines) UseSandbox(sandbox *Sandbox) {
	if e.sandbox.Swap(sandbox) == sandbox {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.probed = nil
}

// Installed lists the engines that can be used as they are, the preferred first.
func (e *Engines) Installed(ctx context.Context) (all []Program) {
	for _, name := range template.EngineNames() {
		if program, err := e.local(ctx, name); err == nil {
			all = append(all, program)
		}
	}
	for _, name := range template.EngineNames() {
		versions, _ := os.ReadDir(filepath.Join(e.Dir, string(name)))
		for _, version := range slices.Backward(versions) {
			program := e.downloaded(template.Engine{Name: name, Version: version.Name()})
			if _, err := os.Stat(program.Path); err == nil && program.Validate() == nil {
				all = append(all, program)
			}
		}
	}
	return all
}

func (e *Engines) downloaded(engine template.Engine) Program {
	return Program{Engine: engine, Path: filepath.Join(e.Dir, string(engine.Name), engine.Version, string(engine.Name))}
}

// Get returns an engine that meets what is wanted. If it has to download one, it
// first tells note why.
func (e *Engines) Get(ctx context.Context, wanted template.Engine, note func(format string, args ...any)) (Program, error) {
	if err := wanted.Validate(); err != nil {
		return Program{}, err
	}
	program, err := e.findOrDownload(ctx, wanted, note)
	if err != nil {
		return Program{}, err
	}
	if program == e.downloaded(program.Engine) {
		markUsed(filepath.Dir(program.Path))
	}
	e.prune(note)
	return program, nil
}

func (e *Engines) findOrDownload(ctx context.Context, wanted template.Engine, note func(format string, args ...any)) (Program, error) {
	for _, program := range e.Installed(ctx) {
		// A version that one template pins is not the default of the others.
		pinned := program == e.downloaded(program.Engine) && program.Version != program.Name.Tested()
		if program.Meets(wanted) && (wanted.Version != "" || !pinned || e.Downloader == nil) {
			return program, nil
		}
	}
	name := cmp.Or(wanted.Name, template.Tofu)
	local, why := e.local(ctx, name)
	if why == nil {
		why = errors.Errorf("%s is %s", local.Path, local.Engine)
	}
	if e.Downloader == nil {
		return Program{}, errors.Errorf("the job needs %s, and this executor may not download it: %v", wanted, why)
	}
	program := e.downloaded(template.Engine{Name: name, Version: cmp.Or(wanted.Version, name.Tested())})
	note("downloading %s, because %v", program.Engine, why)
	return program, errors.Annotatef(e.Downloader.install(ctx, program), "cannot download %s", program.Engine)
}

// local returns the engine that is configured, or else on PATH.
func (e *Engines) local(ctx context.Context, name template.EngineName) (Program, error) {
	path, err := exec.LookPath(cmp.Or(e.Paths[name], string(name)))
	if err != nil && e.Paths[name] == "" {
		return Program{}, errors.Errorf("there is no %s on PATH", name)
	}
	if err != nil {
		return Program{}, errors.Trace(err)
	}
	if path, err = filepath.Abs(path); err != nil {
		return Program{}, errors.Trace(err)
	}
	version, err := e.version(ctx, path)
	if err != nil {
		return Program{}, errors.Annotatef(err, "%s is of no use", path)
	}
	program := Program{Engine: template.Engine{Name: name, Version: version}, Path: path}
	return program, errors.Annotatef(program.Validate(), "%s is of no use", path)
}

// version asks a program once for as long as its file stays the same.
func (e *Engines) version(ctx context.Context, path string) (string, error) {
	file, err := os.Stat(path)
	if err != nil {
		return "", errors.Trace(err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if p, ok := e.probed[path]; ok && p.holdsFor(file) {
		return p.version, p.err
	}
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	args := []string{path, "version", "-json"}
	if sandbox := e.sandbox.Load(); sandbox != nil {
		args = slices.Concat([]string{sandbox.program}, sandbox.options(path, "", "", nil), args)
	}
	command := exec.CommandContext(limited, args[0], args[1:]...)
	command.Dir, command.Env, command.WaitDelay = "/", environment(os.TempDir(), nil), time.Second
	said, err := command.Output()
	var answer struct {
		Version string `json:"terraform_version"`
	}
	if ctx.Err() != nil {
		return "", errors.Trace(ctx.Err())
	}
	if err != nil || json.Unmarshal(said, &answer) != nil || answer.Version == "" {
		err = errors.Errorf("it does not say its version: %v", cmp.Or(err, errors.New("its answer is not an engine's")))
	}
	if e.probed == nil {
		e.probed = map[string]probe{}
	}
	e.probed[path] = probe{file: file, version: answer.Version, err: err, at: time.Now()}
	return answer.Version, err
}
