# Runners for GitHub Actions. Each job gets a new machine. docs/how-to/github.md has the steps.
pools:
  linux:
    base: ./runner.tar
    user: runner
    constraints: cores=2 mem=4G
    scale: {max: 10}
    forge:
      type: github
      url: https://github.com/acme
      credential: forge
      runner: /home/runner/run.sh
