# Waits until the machine has booted again, and all is ready.
for try in $(seq 600); do
	if croft exec 0 -- sh -c 'test "$(cat /root/boot)" != "$(cat /proc/sys/kernel/random/boot_id)"' 2>/dev/null; then
		exec croft wait --timeout 5m
	fi
	sleep 1
done
exit 1
