# Two stacks that need no cloud account. README.md has the commands that run them.
model: team

x-stack: &stack
  var-files: [common.tfvars]
  executor-tags: {site: team}
  check-every: 6h
  open-plans: true # lets the workflow plan pull requests; only an admin can set this

stacks:
  net:
    <<: *stack
    source: ./net
    vars: {cidr: 10.0.0.0/16}
  app:
    <<: *stack
    source: ./app
    vars: {replicas: 2}
    vars-from: {network_id: net.network_id}
