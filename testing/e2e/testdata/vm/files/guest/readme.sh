# The README's commands work, and leave nothing behind.
unset CROFT_MODEL
export HOME="$(getent passwd $(id -u) | cut -d: -f6)"
cd "$(mktemp -d)"
croft init
# The usual port leads to this machine's own controller.
croft up fleet.yaml --listen 127.0.0.1:17171 --timeout 8m | tee up
test "$(grep -c ' started  *running ' up)" = 9
! grep -e 'cannot be' -e 'only' up || exit 1
croft pool scale web 5 --wait --timeout 8m
croft exec web -- hostname
croft dashboard | grep http

croft exec 0 -- sh -ec '
	test "$(cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/croft-*/memory.max /sys/fs/cgroup/pids.max | xargs)" = "536870912 134217728 134217728 4096"
	! echo max >/sys/fs/cgroup/memory.max || exit 1
	setpriv --reuid 1000 --regid 1000 --clear-groups ping -c 1 -w 60 198.51.100.2
	curl -sfm 60 world.test
	curl -sm 60 127.0.0.1:5000 || test $? = 7'
test -z "$(ls -d /sys/fs/cgroup/croft-* 2>/dev/null)"

croft down --destroy --yes
test ! -e ~/.local/share/croft
test -z "$(find /sys/fs/cgroup -name '*croft-*.scope')"
test -z "$(ip link | grep croft)"
