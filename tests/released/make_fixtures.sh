#!/bin/sh
# Makes a release's fixtures, on a machine with a GPU. A new format gets a new file; an old one is never made again.
#
#   DEVLOG_TEST_KEEP=KEPT ctest --test-dir BUILD -L gpu
#   make_fixtures.sh BUILD KEPT format-N.tar.xz
set -eu
build=$(realpath "$1")
output=$(realpath "$3")
here=$(dirname "$(realpath "$0")")
cd "$2"

# Takes a name and a command, and keeps its ring, its archive, and the records that it printed live.
record() {
    name=$1
    shift
    DEVLOG_DIR=$(mktemp -d -p /dev/shm)
    env DEVLOG_DIR="$DEVLOG_DIR" DEVLOG_RING_SIZE=64K DEVLOG_FILE="$name.dlog" DEVLOG_OUTPUT=json DEVLOG_RUN=fixture \
        LD_PRELOAD="$build/lib/devlog/libdevlog-preload.so" "$@" 2>"$name.jsonl"
    mv "$DEVLOG_DIR"/* "$name"
    rmdir "$DEVLOG_DIR"
}

record types "$build/bin/gpu_logging" types
record graph "$build/bin/gpu_unlinked" replays
(cd "$here" && c++ -std=c++17 -Os -s -I../.. program.cpp -L"$build/lib" -ldevlog -o "$OLDPWD/program")
tar -cJf "$output" --owner=0 --group=0 --sort=name -- *
