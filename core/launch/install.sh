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
[ -n "$sum" ] || fail "the controller has no agent for $platform; add one with: croft controller add-binary FILE"
has curl || has wget || fail "cannot fetch the agent: install curl or wget"
has sha256sum || has shasum || fail "cannot check the agent: install sha256sum"

# Neither cloud-init nor sudo passes on the host's proxy, and wget reads only the lower case.
system() {
	[ ! -r /etc/environment ] || sed -n -E "s/^(export )?($1)=[\"']?([^\"']*).*/\3/p" /etc/environment | tail -n 1
}
https_proxy=${HTTPS_PROXY:-${https_proxy:-$(system 'HTTPS_PROXY|https_proxy')}}
no_proxy=${NO_PROXY:-${no_proxy:-$(system 'NO_PROXY|no_proxy')}}
export https_proxy no_proxy

dir=${CROFT_AGENT_DIR:-/var/lib/croft}
mkdir -p "$dir"
cd "$dir"
printf '%s' "$ca_cert" >ca.crt

fetch() {
	if has curl; then
		set -- -fsS --connect-timeout 10 --speed-limit 1024 --speed-time 30 -g -o croft.new "$1"
		# A load balancer's name may have a public certificate.
		curl --cacert ca.crt "$@" || { [ $? = 60 ] && curl "$@"; }
		return
	fi
	# BusyBox's wget takes no authority, cannot check a certificate for an IP address, and cannot
	# tunnel through a proxy. The request has no secret, and the checksum vouches for the answer.
	case $(wget --help 2>&1) in
	*BusyBox*'-T SEC'*) wget -q --no-check-certificate -Y off -T 30 -O croft.new "$1" ;;
	*BusyBox*) wget -q --no-check-certificate -Y off -O croft.new "$1" ;;
	*) wget -nv --ca-certificate=ca.crt --timeout=30 --tries=1 -O croft.new "$1" ;;
	esac
}

# The agent is a third as large when it is compressed, but a minimal image may have no gzip.
suffix=
if has gzip; then suffix=.gz; fi
unpack() {
	[ -n "$suffix" ] || return 0
	mv -f croft.new croft.new.gz
	gzip -d -f croft.new.gz
}

intact() {
	[ -f "$1" ] || return 1
	if has sha256sum; then got=$(sha256sum <"$1"); else got=$(shasum -a 256 <"$1"); fi
	[ "${got%% *}" = "$sum" ]
}

tries=0
until intact croft; do
	[ "$tries" -lt "${CROFT_FETCH_TRIES:-200}" ] || fail "cannot fetch the agent from $addresses"
	sleep "$((tries < 5 ? tries : 5))"
	tries=$((tries + 1))
	# The compression may be what fails, at either end.
	[ "$tries" -le 2 ] || suffix=
	for address in $addresses; do
		url=https://$address/agent/$sum$suffix
		fetch "$url" || { [ -n "$https_proxy" ] && (no_proxy='*' https_proxy= HTTPS_PROXY= && fetch "$url"); } || continue
		if unpack && intact croft.new; then
			chmod 755 croft.new
			mv -f croft.new croft
			break 2
		fi
		echo "croft: the agent from $address has the wrong checksum" >&2
	done
done

./croft version >/dev/null ||
	fail "the agent cannot run here; if croft doctor says that it is not static, give the controller one that is"

exec ./croft agent install --dir "$PWD" <<CONFIG
$config
CONFIG
