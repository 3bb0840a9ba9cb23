# The arguments are the seed's label, the address of the network card, and a selector of "ip rule" for
# each endpoint on the host's loopback that is open to this machine.
label=$1
card=$2
shift 2

# The user data checks this copy of the agent, and downloads another if need be.
if [ ! -e /var/lib/croft/croft ] && mkdir -p /run/croft-seed && mount -r -L "$label" /run/croft-seed; then
	install -D /run/croft-seed/croft /var/lib/croft/croft
	umount /run/croft-seed
fi

[ $# -gt 0 ] || exit 0
for link in /sys/class/net/*; do
	read -r address <"$link/address"
	[ "$address" != "$card" ] || settings=/proc/sys/net/ipv4/conf/${link##*/}
done
echo 1 >"$settings/route_localnet"
echo 1 >"$settings/accept_local"

# These rules must come before the one that finds local addresses. A network manager leaves alone the
# rules that claim to be the kernel's.
{
	for selector in "$@"; do
		echo "rule add priority 10 $selector lookup main protocol kernel"
	done
	echo "rule add priority 20 lookup local protocol kernel"
	echo "rule del priority 0"
} | ip -4 -batch -
