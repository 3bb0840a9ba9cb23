# The runner takes only a hook whose name ends as a script's does.
write_busy_hook "$dir/busy.sh"
export ACTIONS_RUNNER_HOOK_JOB_STARTED="$dir/busy.sh"

# Without these, run.sh refuses root, passes no signal on, and exits with 0 if the runner is too old.
export RUNNER_ALLOW_RUNASROOT=1
export RUNNER_MANUALLY_TRAP_SIG=1
export ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE=1

exec "$runner"
