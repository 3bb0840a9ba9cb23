# Kills QEMU while work.sh runs in it. What the guest has not synced is lost.
croft exec 0 -- timeout 600 sh -e /opt/guest/work.sh >host/acknowledged 2>work.log &
until [ "$(grep -c ^machine host/acknowledged)" -ge 3 ]; do
	kill -0 $! || { cat work.log; exit 1; }
	sleep 0.1
done
kill -KILL "$(cat home/instances/qemu/croft-*/qemu.pid)"
! wait $!
until croft harvest >/dev/null && croft status | grep -w off; do sleep 1; done
