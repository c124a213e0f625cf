#!/bin/sh
# Builds the fuzzers with clang in FOLDER, and runs each for SECONDS. Inputs, and any that fails, are kept in FOLDER.
# Each fuzz_NAME.c is a fuzzer. NAME.dict is its dictionary and NAME.seeds/ holds its first inputs, if they exist.
# Usage: tests/fuzz/run.sh FOLDER SECONDS [NAME...]
set -eu
[ $# -ge 2 ] || { echo "usage: $0 FOLDER SECONDS [NAME...]" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
root=${here%/tests/fuzz}
mkdir -p "$1"
cd "$1"
seconds=$2
shift 2
if [ $# -eq 0 ]; then
    for source in "$here"/fuzz_*.c; do
        name=${source##*/fuzz_}
        set -- "$@" "${name%.c}"
    done
fi

sanitizers=address,undefined
if ! echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
    clang -x c - -fsanitize=fuzzer,$sanitizers -o probe 2>probe.log; then
    echo "skipped: the fuzzers need clang, with libFuzzer and the sanitizers"
    exit 77
fi

# Comparisons aren't traced. That would take most of the time, and the fuzzers compute valid checksums without it.
compile() {
    clang -std=c11 -O1 -gline-tables-only -D_GNU_SOURCE -fno-sanitize-recover=all -I"$root" -I"$root/host" \
        -I"$root/tests/unit/support" "$@" -fno-sanitize-coverage=trace-cmp -Wno-unused-command-line-argument
}

# The code under test is the core. Its clock is replaced, so that an input does the same each time.
rm -f ./*.o helpers.a
for room in $(awk '$1 != "#" && $2 == "core" { print $1 }' "$root/host/rooms.txt"); do
    for source in "$root/host/$room"/*.c; do
        [ -f "$source" ] || continue
        # The ring's reader has a whole entry on its stack for each line, which ASan is slow to mark as out of scope.
        scope=
        [ "$source" != "$root/host/ring/reader.c" ] || scope=-fno-sanitize-address-use-after-scope
        compile -fsanitize=fuzzer-no-link,$sanitizers $scope -Dclock_gettime=exercise_clock_gettime \
            -c -o "host-$room-${source##*/}.o" "$source"
    done
done

# The helpers are the other C files here, and those of the unit tests whose headers a file here includes. They go in an
# archive, so each fuzzer links only what it uses.
for source in "$here"/*.c "$root"/tests/unit/*/*.c; do
    name=$(basename "$source" .c)
    case $source in
    "$here"/fuzz_*) continue ;;
    "$here"/*) ;;
    *) grep -Eq "^#include \"(\.\./unit/[a-z]+/)?$name\.h\"" "$here"/*.[ch] || continue ;;
    esac
    compile -fsanitize=$sanitizers -c -o "helper-$name.o" "$source"
done
ar rcs helpers.a helper-*.o

# ASan doesn't record where each block was allocated, which is slow. To see that, run the fuzzer on the failed input.
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=16
for name in "$@"; do
    compile -fsanitize=fuzzer,$sanitizers -o "fuzz_$name" "$here/fuzz_$name.c" host-*.o helpers.a -lz -lm
    mkdir -p "corpus_$name"
    [ ! -d "$here/$name.seeds" ] || cp "$here/$name.seeds"/* "corpus_$name"
    dictionary=
    [ ! -f "$here/$name.dict" ] || dictionary=$here/$name.dict
    if ! "./fuzz_$name" -max_total_time="$seconds" -timeout=20 -rss_limit_mb=1024 -malloc_limit_mb=64 -max_len=512 \
        -len_control=20 -entropic_scale_per_exec_time=1 -print_funcs=0 ${dictionary:+"-dict=$dictionary"} \
        -artifact_prefix="$name-" "corpus_$name" 2>"$name.log"; then
        tail -n 80 "$name.log"
        exit 1
    fi
    echo "$name: $(grep DONE "$name.log")"
done
