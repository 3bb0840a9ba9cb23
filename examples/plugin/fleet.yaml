# Two machines on a cloud that is a shell script. They join through their user data.
#
#   croft up examples/plugin/fleet.yaml
model: demo
cloud:
  name: dircloud
  type: plugin
  settings:
    program: ./dircloud # beside this file
    dir: /var/tmp/dircloud
    zones: east,west
    idempotent: true
pools:
  nodes:
    count: 2
