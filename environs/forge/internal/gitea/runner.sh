# Jobs inherit this environment, and may print it.
(umask 077 && printf '%s\n' "$CROFT_RUNNER_REGISTRATION" >"$dir/registration")
unset CROFT_RUNNER_REGISTRATION

# A job that runs in a container would lack the hook, and fail. The forge tells that such a machine is busy.
# The hook also runs after each job, so that one which fails before its first step is not taken for none.
write_busy_hook "$dir/busy"
job_started=$dir/busy
if [ -S /var/run/docker.sock ]; then
	job_started=
fi

# A signal cancels the runner's request for a job, and a job that was on its way is then lost. The runner
# calls its health check between two requests, so that is the one safe moment to stop it.
cat >"$dir/may-poll" <<'END'
#!/bin/sh
: >"$0.called"
[ -e "$CROFT_DRAIN_FILE" ] || exit 0
kill -TERM "$PPID"
exit 1
END
chmod +x "$dir/may-poll"

# Without shutdown_timeout, a signal ends the job, and Gitea records that as a success.
cat >"$dir/config.yaml" <<END
runner:
  file: |-
    $dir/registration
  timeout: 8760h
  shutdown_timeout: 8760h
  fetch_interval: 1s
  fetch_interval_max: 1s
  post_task_script: |-
    $dir/busy
  hooks:
    job_started: |-
      $job_started
cache:
  enabled: false
host:
  workdir_parent: |-
    $dir
health_check:
  enabled: true
  min_free_disk_space_mb: 1
  interval: 1ms
  script: |-
    $dir/may-poll
END

# This stops a runner that is too old to have a health check.
(sleep 10 && [ ! -e "$dir/may-poll.called" ] && await_drain && [ ! -e "$dir/may-poll.called" ] && kill -TERM $$) >/dev/null 2>&1 &

exec "$runner" daemon --config "$dir/config.yaml"
