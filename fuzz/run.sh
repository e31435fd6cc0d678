#!/usr/bin/env bash
# Fuzzes one target, seeded from testdata/. What makes it fail is kept in fuzz/artifacts/.
# Usage: fuzz/run.sh TARGET [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/.."
target=${1:?"name a target: $(basename -s .rs fuzz/targets/* | xargs)"}
corpus=fuzz/corpus/$target
mkdir -p "$corpus" fuzz/artifacts

seed() {
    find testdata -type f -size -200k "$@" -print0 | while IFS= read -r -d '' file; do
        cp "$file" "$corpus/${file//\//-}"
    done
}

longest=4096
case $target in
    log)
        seed \( -name '*.log' -o -name '*.crash' -o -name '*.ips' \)
        # Reading this machine's libraries would take most of the time.
        sed -i 's,/lib/,/absent/,g' "$corpus"/testdata-*
        ;;
    envelope)
        wrap=(python3 testdata/envelopes/envelopes.py)
        for name in $("${wrap[@]}" list); do
            head -4 testdata/matrix/gcc-O2-pie/iree-2026.log | "${wrap[@]}" wrap "$name" >"$corpus/$name"
        done
        ;;
    archive) longest=16384 && fuzz/archives.sh "$corpus" ;;
    symbol_file) longest=16384 && seed \( -name '*.gsym' -o -name '*.sym' \) ;;
    dump) longest=1048576 && fuzz/dumps.sh "$corpus" ;;
    maps) seed -name '*maps' ;;
    managed) longest=65536 && seed \( -name '*.class' -o -name '*.jar' -o -name 'perf.map' -o -name 'jit.dump' \) ;;
    binary) longest=204800 && seed \( -perm -u+x -o -name '*.pdb' -o -name '*.ko' -o -path '*DWARF/*' \) ! -name '*.sh' ;;
    name)
        longest=512
        nm testdata/languages/{cpp,rust,fortran}-*[^g] testdata/languages/*lang 2>/dev/null |
            awk '$NF ~ /^_/ { printf "%s", $NF > (corpus "/" NR) }' corpus="$corpus" || true
        printf '?run@geo@@YAHPEBD@Z' >"$corpus/msvc"
        ;;
    stand_in) printf '0CODE "app" 0x1189\nDATA app 0x4010\nFRAME app:x86_64 0x11d8\n,\n' >"$corpus/requests" ;;
esac
# libFuzzer is guided by these counters. Naming the host keeps them out of build scripts.
flags="--cfg fuzzing -Cpasses=sancov-module"
for option in level=4 inline-8bit-counters pc-table trace-compares; do
    flags+=" -Cllvm-args=-sanitizer-coverage-$option"
done
RUSTFLAGS=$flags exec cargo run --release --manifest-path fuzz/Cargo.toml --target host-tuple \
    --example "$target" -- "$corpus" -artifact_prefix="fuzz/artifacts/$target-" \
    -max_total_time="${2:-600}" -max_len="$longest" -timeout=10 -rss_limit_mb=1024
