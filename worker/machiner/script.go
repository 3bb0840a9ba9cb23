package machiner

import (
	"context"
	"maps"
	"time"

	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// killTimeout is how long a script is waited for after its SIGKILL. A hung mount can keep a process
// from ending for ever.
const killTimeout = 10 * time.Second

// newLaunch says how to start one of the machine's scripts. Run has the kit's user and secrets.
// Setup and teardown run as root, with secrets of their own.
func (w *workload) newLaunch(source work.Source, script work.Script) work.Launch {
	kit := w.spec.kit
	launch := work.Launch{
		Source:  source,
		Script:  script,
		Env:     w.spec.Machine.Environment(w.spec.Instructions.Model, kit.Recipe),
		Secrets: kit.Masked,
	}
	if source == work.Run {
		launch.User = kit.User
		launch.Once = w.isSingleUse()
		maps.Copy(launch.Env, kit.Secrets)
	} else {
		launch.Once = true
		maps.Copy(launch.Env, kit.SetupSecrets)
	}
	return launch
}

func (w *workload) hasBegun(source work.Source) bool {
	return !w.host.Progress(source).Begun.IsZero()
}

// advanceOneShot takes setup or teardown a step further: it starts the script if that has never
// begun, and kills it at its time-out. Once the script has ended, failure says how it failed, or
// is "" for success.
func (w *workload) advanceOneShot(
	ctx context.Context, source work.Source, script work.Script, timeout time.Duration,
) (ended bool, failure string) {
	progress := w.host.Progress(source)
	if progress.Begun.IsZero() {
		if err := w.startOneShot(ctx, source, script); err != nil {
			return true, "cannot start " + string(source) + ": " + err.Error()
		}
		progress = w.host.Progress(source)
	}

	if progress.Running() {
		givenUp := w.enforceDeadline(source, progress.Begun.Add(timeout))
		if !givenUp {
			return false, ""
		}
	}
	if timedOut(progress, timeout) {
		progress.Failure = "did not end within " + option.FormatDuration(timeout)
	}
	return true, describeFailure(source, progress)
}

// startOneShot starts a script. If that has failed before, it only returns the same error.
func (w *workload) startOneShot(ctx context.Context, source work.Source, script work.Script) error {
	if w.startErrs[source] == nil {
		w.startErrs[source] = w.host.Start(ctx, w.newLaunch(source, script))
	}
	return w.startErrs[source]
}

// timedOut reports whether a script that is no longer waited for has failed by taking too long.
func timedOut(progress work.Progress, timeout time.Duration) bool {
	if progress.Running() {
		return true // Even SIGKILL has not ended the script.
	}
	// The end of a lost script is only when the loss was noticed, so it says nothing of its length.
	return progress.Failure != "" && !progress.Lost && progress.Ended.Sub(progress.Begun) >= timeout
}

// enforceDeadline kills a running script if its deadline has passed, and otherwise asks for a step
// at that time. It reports whether the script's end has been given up on, after killTimeout.
func (w *workload) enforceDeadline(source work.Source, deadline time.Time) (givenUp bool) {
	if !hasPassed(deadline) {
		w.stepAgainAt(deadline)
		return false
	}
	w.host.Kill(source)

	giveUpAt := deadline.Add(killTimeout)
	if !hasPassed(giveUpAt) {
		w.stepAgainAt(giveUpAt)
		return false
	}
	return true
}

// describeFailure says in one line how a script has failed, or returns "" if it has not.
func describeFailure(source work.Source, progress work.Progress) string {
	if progress.Failure == "" {
		return ""
	}
	description := string(source) + " " + progress.Failure
	if progress.LastLines != "" {
		description += ": " + progress.LastLines
	}
	return text.Line(description)
}
