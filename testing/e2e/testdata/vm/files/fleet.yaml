model: vm
cloud: {name: vm, type: qemu, settings: {allow: "127.0.0.1:5000"}}
pools:
  debian:
    count: 1
    base: ./disk.raw
    constraints: cores=1 mem=2G root-disk=6G
    heal-after: never
