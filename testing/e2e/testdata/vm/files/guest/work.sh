# Each line is printed once the controller has acknowledged what it names.
export CROFT_HOME=/var/lib/croft-controller CROFT_MODEL=default
for n in $(seq 1000); do
	echo KEY=secret-$n | croft credential set c$n >&2
	echo credential c$n
	id=$(croft machine add --format json | jq -er '.machines[0]')
	echo machine $id
done
