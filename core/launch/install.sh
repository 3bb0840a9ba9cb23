set -euf
umask 077

fail() {
	echo "croft: $*" >&2
	exit 1
}

has() {
	command -v "$1" >/dev/null 2>&1
}

case $(uname -m) in
x86_64) arch=amd64 ;;
aarch64) arch=arm64 ;;
armv*) arch=arm ;;
i?86) arch=386 ;;
*) arch=$(uname -m) ;;
esac
platform=$(uname -s | tr '[:upper:]' '[:lower:]')-$arch
sum=
for binary in $binaries; do
	if [ "${binary%=*}" = "$platform" ]; then sum=${binary#*=}; fi
done
[ -n "$sum" ] || fail "the controller has no agent for $platform"
has curl || has wget || fail "cannot fetch the agent: install curl or wget"
has sha256sum || has shasum || fail "cannot check the agent: install sha256sum"

dir=${CROFT_AGENT_DIR:-/var/lib/croft}
mkdir -p "$dir"
cd "$dir"
printf '%s' "$ca_cert" >ca.crt

fetch() {
	if has curl; then
		curl -fsS --cacert ca.crt --connect-timeout 10 --speed-limit 1024 --speed-time 30 -g -o croft.new "$1"
	else
		wget -nv --ca-certificate=ca.crt --timeout=30 --tries=1 -O croft.new "$1"
	fi
}

intact() {
	[ -f "$1" ] || return 1
	if has sha256sum; then got=$(sha256sum <"$1"); else got=$(shasum -a 256 <"$1"); fi
	[ "${got%% *}" = "$sum" ]
}

tries=0
until intact croft; do
	[ "$tries" -lt 200 ] || fail "cannot fetch the agent from $addresses"
	sleep "$((tries < 5 ? tries : 5))"
	tries=$((tries + 1))
	for address in $addresses; do
		fetch "https://$address/agent/$sum" || continue
		if intact croft.new; then
			chmod 755 croft.new
			mv -f croft.new croft
			break
		fi
		echo "croft: the agent from $address has the wrong checksum" >&2
	done
done

cat >agent.json.new <<CONFIG
$config
CONFIG
mv -f agent.json.new agent.json
exec ./croft agent start --dir "$PWD"
