# All that work.sh has printed is there.
export CROFT_HOME=/var/lib/croft-controller CROFT_MODEL=default
curl -sf 10.81.0.1:5000/acknowledged >/tmp/acknowledged
croft credential list >/tmp/credentials
while read -r kind name; do
	case $kind in
	credential) grep -w $name /tmp/credentials ;;
	machine) croft exec $name -- sh -ec 'grep root /etc/passwd; grep nameserver /etc/resolv.conf' </dev/null ;;
	esac
done </tmp/acknowledged

# Each machine has one instance, and no instance is without a machine.
test "$(ls $CROFT_HOME/instances/oci/croft-*.json | wc -l)" = "$(croft status --format json | jq '.machines | length')"
