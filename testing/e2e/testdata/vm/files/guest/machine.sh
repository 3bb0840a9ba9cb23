# The real cloud-init has run the user data. The machine has its limits, and a private network.
cloud-init status --wait
systemctl is-active croft-agent
test "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs

test "$(nproc)" = 1
awk '/MemTotal/ { exit !($2 > 1900000 && $2 < 2097152) }' /proc/meminfo
df -m --output=size / | awk 'NR == 2 { exit !($1 > 5500 && $1 < 6144) }'

test "$(curl -sfm 60 world.test)" = world
ping -c 1 -w 60 198.51.100.2
for address in 198.51.100.1:5000 169.254.7.7 10.81.0.1:53000; do
	curl -sm 60 $address && exit 1
	test $? = 7
done

# The seed has spared the user data its download, so that is tried here.
sed '/^.\/croft version/,$d' /var/lib/cloud/instance/user-data.txt | CROFT_AGENT_DIR=/tmp/fetched sh
cmp /tmp/fetched/croft /var/lib/croft/croft
rm -r /tmp/fetched
