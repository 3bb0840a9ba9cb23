# Runners for Gitea. Each job gets a new machine. docs/how-to/gitea.md has the steps.
pools:
  linux:
    base: ./runner.tar
    user: runner
    constraints: cores=2 mem=4G
    scale: {max: 10}
    forge:
      type: gitea
      url: https://git.example.com/acme
      credential: forge
