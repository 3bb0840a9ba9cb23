# Copy this to .github/workflows/croft.yaml, in a repository that has fleet.yaml at its top.
# docs/how-to/pull-requests.md has the tokens that it needs. It has not been run on GitHub.
name: croft

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  CROFT_MODEL: team

jobs:
  plan:
    # A plan runs the pull request's code with the stack's credentials, so a fork gets none.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted # It needs croft and gh, and must reach the controller.
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        include:
          - {stack: net, dir: net}
          - {stack: app, dir: app}
    # Values reach the shell only as variables, and are never written into a script.
    env:
      STACK: ${{ matrix.stack }}
      DIR: ${{ matrix.dir }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Plan
        id: plan
        env:
          CROFT_TOKEN: ${{ secrets.CROFT_PLAN_TOKEN }}
        run: croft stack plan "$STACK" --dir "$DIR" --var-file common.tfvars --format markdown >"$RUNNER_TEMP/plan.md"

      - name: Comment, also on a plan that has failed
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          # There is no summary if croft could not be run, or could not reach the controller.
          if [ ! -s "$RUNNER_TEMP/plan.md" ]; then
            echo "Stack $STACK could not be planned. See $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" >"$RUNNER_TEMP/plan.md"
          fi
          gh pr comment "$PULL_REQUEST" --repo "$GITHUB_REPOSITORY" --body-file "$RUNNER_TEMP/plan.md"

  apply:
    if: github.event_name == 'push'
    runs-on: self-hosted
    environment: croft # It holds CROFT_APPLY_TOKEN. Let only main use it.
    concurrency: croft-apply
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # This records the stacks. Those that have auto-apply are then planned and applied.
      - name: Record the stacks
        env:
          CROFT_TOKEN: ${{ secrets.CROFT_APPLY_TOKEN }}
        run: croft apply fleet.yaml
