# Three machines on this host, each with two containers inside it.
#
#   croft up examples/fleet.yaml
version: 1
pools:
  web:
    count: 3
    constraints: cores=1 mem=512M
    containers:
      - count: 2
        constraints: mem=128M
