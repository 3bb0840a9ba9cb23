# Machines that each do one job from a queue, and are then replaced.
#
#   croft up examples/runners/fleet.yaml
#   echo 'echo "hello from $CROFT_NAME"' | examples/runners/submit
#   croft status --watch
#
# The queue is a machine too. It listens on this host's loopback, and runs whatever any
# user of this host sends it. The scripts need bash and perl.
model: runners

x-env: &env
  QUEUE_PORT: 17180

pools:
  queue:
    count: 1
    env: *env
    settings: {network: host}
    files: {queue: ./queue}
    run: exec ./queue
    # Only one machine can listen on the port, so a roll must remove the old one first.
    max-surge: 0
    max-unavailable: 1

  runners:
    count: 3
    env: *env
    # A runner can reach the queue, and no other service of this host.
    settings: {allow: "127.0.0.1:17180"}
    files: {one-job: ./one-job}
    run: exec ./one-job
    on-exit: replace
    busy-timeout: 10m
