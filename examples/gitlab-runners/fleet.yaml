# Runners for GitLab. Each job gets a new machine. docs/how-to/gitlab.md has the steps.
pools:
  linux:
    base: ./runner.tar
    user: runner
    constraints: cores=2 mem=4G
    scale: {max: 10}
    forge:
      type: gitlab
      url: https://gitlab.com/acme/app
      credential: forge
