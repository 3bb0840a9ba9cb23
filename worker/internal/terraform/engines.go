package terraform

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// Program is an engine that is installed on this host.
type Program struct {
	template.Engine
	Path string
}

// Engines finds the engines that an executor has, and downloads those that it lacks.
type Engines struct {
	// Paths are the programs to use in place of those on PATH.
	Paths map[template.EngineName]string

	// DownloadDir keeps each downloaded engine at NAME/VERSION/NAME.
	DownloadDir string

	// Downloader is nil if the executor may not download engines.
	Downloader *Downloader

	versions versionProber
}

// UseSandbox has engines asked for their versions in a sandbox from now on, so that an engine
// which cannot run there is not offered.
func (e *Engines) UseSandbox(sandbox *Sandbox) {
	e.versions.useSandbox(sandbox)
}

// Installed lists the engines that can be used without a download. The host's own come first,
// because they are preferred.
func (e *Engines) Installed(ctx context.Context) []Program {
	var programs []Program
	for _, name := range template.EngineNames() {
		if program, err := e.findOnHost(ctx, name); err == nil {
			programs = append(programs, program)
		}
	}
	for _, name := range template.EngineNames() {
		programs = append(programs, e.listDownloaded(name)...)
	}
	return programs
}

func (e *Engines) listDownloaded(name template.EngineName) []Program {
	var programs []Program
	versions, _ := os.ReadDir(filepath.Join(e.DownloadDir, string(name))) // There need be none.
	for _, version := range slices.Backward(versions) {
		program := e.downloadedProgram(template.Engine{Name: name, Version: version.Name()})
		_, err := os.Stat(program.Path)
		if err == nil && program.Validate() == nil {
			programs = append(programs, program)
		}
	}
	return programs
}

// downloadedProgram returns an engine with the path that it has once it is downloaded.
func (e *Engines) downloadedProgram(engine template.Engine) Program {
	name := string(engine.Name)
	return Program{Engine: engine, Path: filepath.Join(e.DownloadDir, name, engine.Version, name)}
}

func (e *Engines) wasDownloaded(program Program) bool {
	return program == e.downloadedProgram(program.Engine)
}

// Get returns an engine that meets what is wanted. If it has to download one, it first logs why.
// It also prunes the downloaded engines that no job uses.
func (e *Engines) Get(ctx context.Context, wanted template.Engine, logf Logf) (Program, error) {
	if err := wanted.Validate(); err != nil {
		return Program{}, err
	}
	program, err := e.findOrDownload(ctx, wanted, logf)
	if err != nil {
		return Program{}, err
	}
	if e.wasDownloaded(program) {
		markUsed(filepath.Dir(program.Path))
	}
	e.prune(logf)
	return program, nil
}

func (e *Engines) findOrDownload(ctx context.Context, wanted template.Engine, logf Logf) (Program, error) {
	for _, program := range e.Installed(ctx) {
		if e.suits(program, wanted) {
			return program, nil
		}
	}

	name := cmp.Or(wanted.Name, template.Tofu)
	reason := e.whyHostEngineWillNotDo(ctx, name)
	if e.Downloader == nil {
		return Program{}, errors.Errorf("the job needs %s, and this executor may not download it: %v", wanted, reason)
	}

	program := e.downloadedProgram(template.Engine{Name: name, Version: cmp.Or(wanted.Version, name.Tested())})
	logf("downloading %s, because %v", program.Engine, reason)
	if err := e.Downloader.install(ctx, program); err != nil {
		return Program{}, errors.Annotatef(err, "cannot download %s", program.Engine)
	}
	return program, nil
}

// suits reports whether an installed program is to be used for a job that wants an engine.
func (e *Engines) suits(program Program, wanted template.Engine) bool {
	if !program.Meets(wanted) {
		return false
	}
	// A version that was downloaded because one template pins it must not become the default of the
	// templates that pin none. Those get the tested version, if the executor may download it.
	pinnedByAnother := wanted.Version == "" && e.wasDownloaded(program) && program.Version != program.Name.Tested()
	return !pinnedByAnother || e.Downloader == nil
}

// whyHostEngineWillNotDo says why the host's own engine cannot be used, or else which version it
// is.
func (e *Engines) whyHostEngineWillNotDo(ctx context.Context, name template.EngineName) string {
	program, err := e.findOnHost(ctx, name)
	if err != nil {
		return err.Error()
	}
	return program.Path + " is " + program.String()
}

// findOnHost returns the engine that Paths names, or else the one on PATH.
func (e *Engines) findOnHost(ctx context.Context, name template.EngineName) (Program, error) {
	configured := e.Paths[name]
	path, err := exec.LookPath(cmp.Or(configured, string(name)))
	if err != nil && configured == "" {
		return Program{}, errors.Errorf("there is no %s on PATH", name)
	}
	if err != nil {
		return Program{}, errors.Trace(err)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return Program{}, errors.Trace(err)
	}

	version, err := e.versions.versionOf(ctx, path)
	if err != nil {
		return Program{}, errors.Annotatef(err, "%s is of no use", path)
	}
	program := Program{Engine: template.Engine{Name: name, Version: version}, Path: path}
	if err := program.Validate(); err != nil {
		return Program{}, errors.Annotatef(err, "%s is of no use", path)
	}
	return program, nil
}
