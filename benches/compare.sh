#!/usr/bin/env bash
# Runs two builds on every log in testdata/, or in the folders given, and shows where their
# standard output or exit status differs. Exits with 1 if it does anywhere.
# Usage: benches/compare.sh OLD NEW [FOLDER...]
set -euo pipefail
old=$(realpath "${1:?name the old program}")
new=$(realpath "${2:?name the new program}")
shift 2
[[ $# -gt 0 ]] || set -- "$(dirname "$0")/../testdata"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

runs=0 different=0
compare() {
    { "$old" "$@" || echo "exit status $?"; } >"$work/old" 2>/dev/null </dev/null &
    { "$new" "$@" || echo "exit status $?"; } >"$work/new" 2>/dev/null </dev/null
    wait
    runs=$((runs + 1))
    if ! cmp -s "$work/old" "$work/new"; then
        different=$((different + 1))
        echo "differs: $*"
        diff -a "$work/old" "$work/new" | head -n 6 || true
    fi
}

logs=0
while IFS= read -r -d '' log; do
    logs=$((logs + 1))
    # A log's binaries are beside it, or beside the folder called logs that it is in.
    folder=$(dirname "$log")
    folder=${folder%/logs}
    compare "$log"
    compare "$folder" "$log" --format json
    compare "$folder" "$log" --format sarif
    compare "$folder" "$log" --summary --keep-addresses --color always
    compare "$folder" "$log"
    cp "$work/old" "$work/rewritten.log"
    compare "$folder" "$work/rewritten.log"
    compare "$folder" "$work/rewritten.log" --format json
done < <(find "$@" -type f \( -name '*.log' -o -name '*.crash' -o -name '*.ips' -o -name '*.txt' \) -print0 | sort -z)

echo "$logs logs, $runs runs, $different different"
[[ $different -eq 0 ]]
