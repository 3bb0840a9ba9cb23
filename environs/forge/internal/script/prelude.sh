: "${CROFT_DRAIN_FILE:?the agent on this machine is too old to start a runner}"
if ! command -v "$runner" >/dev/null || [ -d "$runner" ]; then
	echo "this machine has no program $runner; put it in the image, or name it in the forge's key runner" >&2
	exit 127
fi

dir=$CROFT_DIR/.croft-runner
mkdir -p "$dir"

# This returns once the machine is to go, and has no job that it knows of.
await_drain() {
	until [ -e "$CROFT_DRAIN_FILE" ] && [ ! -e "$CROFT_BUSY_FILE" ]; do
		sleep 1
	done
}

# This writes a program that marks the machine as busy. A runner may call it without this environment.
write_busy_hook() {
	printf '%s\n' "$CROFT_BUSY_FILE" >"$1.target"
	printf '#!/bin/sh\nIFS= read -r target <"$0.target"\n: >"$target"\n' >"$1"
	chmod +x "$1"
}
