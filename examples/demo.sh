#!/bin/sh
# Runs the demo under a live tail, and reads what its crash left behind. Then explains a program with no devlog code.
set -eu

if [ $# -ne 1 ] || [ ! -x "$1/bin/demo" ]; then
    echo "usage: $0 BUILD_DIR, where the targets demo, unmodified, devlog_cli and devlog_preload are built" >&2
    exit 2
fi
bin=$1/bin

DEVLOG_DIR=$(mktemp -d /dev/shm/devlog-demo.XXXXXX)
export DEVLOG_DIR
trap 'rm -rf "$DEVLOG_DIR"' EXIT
trap 'exit 130' INT TERM

show() {
    printf '\n$ devlog %s\n' "$*"
    "$bin/devlog" "$@"
}

# The demo's own stderr is hidden, so all that follows is read from its rings by another process.
"$bin/demo" 2>/dev/null &
demo=$!
show tail "$demo"
wait "$demo" 2>/dev/null || true

show dump --last 5 "$demo"
show run -- "$bin/unmodified" 2>&1 || true
