#!/bin/sh
# Builds the fuzzers with clang in FOLDER, and runs each for SECONDS. Inputs, and any that fails, are kept in FOLDER.
# Usage: tests/fuzz/run.sh FOLDER SECONDS [format] [archive] [ring]
set -eu
[ $# -ge 2 ] || { echo "usage: $0 FOLDER SECONDS [format] [archive] [ring]" >&2; exit 2; }
root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"
cd "$1"
seconds=$2
shift 2
[ $# -gt 0 ] || set -- format archive ring

sanitizers=address,undefined
if ! echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
    clang -x c - -fsanitize=fuzzer,$sanitizers -o probe 2>probe.log; then
    echo "skipped: the fuzzers need clang, with libFuzzer and the sanitizers"
    exit 77
fi

# Tracing comparisons would take most of the time, and the fuzzers make their own checksums.
compile() {
    clang -std=c11 -O2 -g -D_GNU_SOURCE -fno-sanitize-recover=all -I"$root" -I"$root/host" -I"$root/tests/unit/support" \
        "$@" -fno-sanitize-coverage=trace-cmp -Wno-unused-command-line-argument
}
rm -f ./*.o
for part in base ring archive process reader render report; do
    for source in "$root/host/$part"/*.c; do
        # The reader looks at every line of a ring with a whole entry on its stack, which is slow to mark out of scope.
        scope=
        [ "$source" != "$root/host/ring/reader.c" ] || scope=-fno-sanitize-address-use-after-scope
        compile -fsanitize=fuzzer-no-link,$sanitizers $scope -Dclock_gettime=exercise_clock_gettime \
            -c -o "$part-${source##*/}.o" "$source"
    done
done
compile -fsanitize=$sanitizers -c "$root/tests/unit/support/sample.c" "$root/tests/fuzz/check.c" \
    "$root/tests/fuzz/maker.c" "$root/tests/fuzz/exercise.c"

# Recording where each block was allocated is slow. To see that, run the fuzzer on the input that failed.
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=16
for name in "$@"; do
    compile -fsanitize=fuzzer,$sanitizers -o "fuzz_$name" "$root/tests/fuzz/fuzz_$name.c" ./*.o -lz -lm
    mkdir -p "corpus_$name"
    words=
    [ "$name" != format ] || words=$root/tests/fuzz/format.dict
    if ! "./fuzz_$name" -max_total_time="$seconds" -timeout=20 -rss_limit_mb=1024 -malloc_limit_mb=64 -max_len=512 \
        -len_control=20 -entropic_scale_per_exec_time=1 -print_funcs=0 ${words:+"-dict=$words"} \
        -artifact_prefix="$name-" "corpus_$name" 2>"$name.log"; then
        tail -n 80 "$name.log"
        exit 1
    fi
    echo "$name: $(grep DONE "$name.log")"
done
