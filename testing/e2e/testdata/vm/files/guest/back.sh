# After a boot, the service has the same machines and the same stack.
export CROFT_HOME=/var/lib/croft-controller CROFT_MODEL=default
until croft status; do sleep 1; done
croft wait --timeout 8m
test "$(croft status --format json | jq -c '[.machines[].instance.id][:3]')" = "$(cat /root/instances)"
croft stack show s | grep terraform_data.probe
