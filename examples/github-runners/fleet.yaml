# Runners for GitHub Actions on EC2, each used for one job. NOT RUN: this was written
# from GitHub's documentation, and no test has applied it.
#
#   croft up --listen 0.0.0.0:17170 --advertise HOST
#   croft cloud add aws --type ec2 region=eu-west-1
#   croft model add github --cloud aws
#   echo GITHUB_TOKEN=... | croft credential set github --grant github
#   croft apply examples/github-runners/fleet.yaml --wait
#
# The token must be able to administer the repository's runners. Only setup and teardown
# get it, so no job can read it.
model: github

pools:
  runners:
    count: 4
    base: ubuntu@24.04
    constraints: arch=amd64 cores=2 mem=4G root-disk=40G
    env:
      REPOSITORY: OWNER/NAME
    setup-credentials: [github]
    files:
      github: ./github
      job-started.sh: ./job-started.sh
    setup: |
      apt-get update -qq
      apt-get install -y -qq git jq
      useradd --create-home runner
      version=$(./github repos/actions/runner/releases/latest | jq -r '.tag_name[1:]')
      curl -fsSL "https://github.com/actions/runner/releases/download/v$version/actions-runner-linux-x64-$version.tar.gz" | tar -xz -C /home/runner
      /home/runner/bin/installdependencies.sh

      # A just-in-time config registers a runner for one job.
      jq -n '{name: env.CROFT_NAME, runner_group_id: 1, labels: ["self-hosted", "croft"]}' >request.json
      ./github "repos/$REPOSITORY/actions/runners/generate-jitconfig" -d @request.json >runner.json
      chgrp runner runner.json && chmod 640 runner.json
      chown -R runner: /home/runner
    user: runner
    run: |
      export ACTIONS_RUNNER_HOOK_JOB_STARTED="$CROFT_DIR/job-started.sh"
      ACTIONS_RUNNER_INPUT_JITCONFIG=$(jq -r .encoded_jit_config runner.json) exec /home/runner/run.sh
    # GitHub drops a runner that has done its job, and keeps one that never got any.
    teardown: ./github "repos/$REPOSITORY/actions/runners/$(jq -r .runner.id runner.json)" -X DELETE || true
    on-exit: replace
    max-age: 24h
