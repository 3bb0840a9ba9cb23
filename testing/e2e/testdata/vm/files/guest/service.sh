# The package's service runs machines with limits, and jobs in a sandbox.
echo 'CROFT_FLAGS=--listen 127.0.0.1:17171' >/etc/default/croft
systemctl enable --now croft
export CROFT_HOME=/var/lib/croft-controller CROFT_MODEL=default
until croft status; do sleep 1; done
croft apply /opt/guest/limits.yaml --wait --timeout 5m
for limit in 'disk space' memory processes; do
	until croft status | grep "out of $limit"; do sleep 2; done
done
! grep -r 'the agent has ended' $CROFT_HOME/instances --include=console.log || exit 1

# Its machines outlive it.
croft status --format json | jq -c '[.machines[].instance.id]' >/root/instances
supervisors=$(pgrep -f '^/.croft/croft agent supervise')
systemctl restart croft
test "$(pgrep -f '^/.croft/croft agent supervise')" = "$supervisors"

until croft template push t /opt/guest/module; do sleep 1; done
croft stack add s --template t
croft stack apply s --yes | tee /tmp/applied
grep 'world.test 0' /tmp/applied
grep '127.0.0.1:5000 7' /tmp/applied
