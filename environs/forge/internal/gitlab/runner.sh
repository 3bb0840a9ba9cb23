# A job that needs no sources skips the first of these hooks.
write_busy_hook "$dir/busy"
export CROFT_BUSY_HOOK="$dir/busy"

# SIGQUIT lets a job finish, and one that is on its way too. SIGTERM would abort it.
(await_drain && kill -QUIT $$) >/dev/null 2>&1 &

# Jobs inherit this environment, and may print it. So --env hides the runner's token from them. It also brings
# back the PATH, which the login shell of a job resets.
exec "$runner" run-single --url "$url" --executor shell --max-builds 1 \
	--builds-dir "$dir/builds" --cache-dir "$dir/cache" --env CI_SERVER_TOKEN= --env "PATH=$PATH" \
	--pre-get-sources-script '"$CROFT_BUSY_HOOK"' --pre-build-script '"$CROFT_BUSY_HOOK"'
