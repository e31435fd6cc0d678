#!/usr/bin/env bash
# Takes docs/report.png: the HTML report of two made-up weeks of the sanitizers' logs.
# Usage: testdata/html/screenshot.sh SYMBOLIZE. It needs Chromium and pngquant.
set -euo pipefail
symbolize=$(realpath "${1:?name the program}")
testdata=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

mkdir src
cp "$testdata"/sanitizers/*.c src
# The markers are for the tests.
sed -i 's| *// @.*||' src/*.c
# strike BUG TEST NIGHT TIMES
strike() {
    for ((run = 0; run < $4; run++)); do
        echo "[ RUN      ] $2"
        cat "$testdata/sanitizers/gcc/$1.offline.log"
    done >"$(printf 'nightly/01-%02d' "$3")/$1.log"
}
for night in {1..14}; do
    mkdir -p "$(printf 'nightly/01-%02d' "$night")"
    strike race Pool.Reset "$night" $((night * 7 % 3 + 1))
    strike overflow Cart.Total "$night" $((night < 8 ? 2 : 0))
    strike segv Cart.Update "$night" $((night > 11 ? 3 : 0))
    strike leak Cache.Fill "$night" $((night % 4 == 1))
done
report=("$symbolize" -q "$testdata/sanitizers/gcc" --path-map /src/sanitizers=src)
"${report[@]}" --logs nightly/01-01 --format baseline >known.txt
"${report[@]}" --logs nightly --baseline known.txt --source-context 1 --format html >report.html

echo '[{"page": "report.html", "width": 860, "height": 735, "click": "#bug-3 summary", "screenshot": "report.png"}]' |
    python3 "$testdata/html/browser.py" >/dev/null
pngquant --force --strip --output "$testdata/../docs/report.png" 64 report.png
