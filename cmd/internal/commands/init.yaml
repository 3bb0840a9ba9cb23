# What should run. Croft starts what is missing, and replaces what breaks.
#
#   croft up fleet.yaml                 start the controller, and apply this file
#   croft apply fleet.yaml --dry-run    after an edit, see what would change
#   croft down --destroy                remove everything
#
# Every key is optional. For your editor, croft schema prints them all.
version: 1

# A model is a set of machines on one cloud. "local" is this host.
# model: ci
# cloud: local

# See every key with: croft model config
# config:
#   num-provision-workers: 32

pools:
  web:
    count: 3
    constraints: cores=1 mem=512M

    # An image to start. Without one, a local machine has this host's programs.
    # base: debian:12

    # setup runs once, and run is kept running. A change of either replaces the
    # machines, one at a time.
    # setup: echo hello >index.html
    # run: while sleep 60; do date; done

    # For machines that do one job each, such as CI runners:
    # on-exit: replace

    # Each machine has these containers inside it.
    containers:
      - count: 2
        constraints: mem=128M
