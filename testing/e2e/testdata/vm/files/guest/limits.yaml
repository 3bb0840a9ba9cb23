pools:
  disk:
    count: 1
    constraints: root-disk=100M
    run: |
      test -e /root/ran || { touch /root/ran; dd if=/dev/zero of=/var/big bs=1M count=300 || true; }
      exec sleep 10000
  memory:
    count: 1
    constraints: mem=128M
    run: |
      test -e /root/ran || { touch /root/ran; head -c 300M /dev/zero | tail || true; }
      exec sleep 10000
  processes:
    count: 1
    constraints: pids=150
    run: |
      test -e /root/ran || { touch /root/ran; (while :; do sleep 1000 & done) || true; }
      exec sleep 10000
