#!/usr/bin/env bash
# Has GNAT's runtime print the traceback of an exception in both of its forms.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need gnatmake strip

cp "$HERE/orders.adb" .
# capture NAME FLAG: builds the program NAME with that flag for the binder, and runs it stripped.
capture() {
    gnatmake -q -f -g orders.adb -o "$1" -cargs "$MAP" -bargs "$2" -largs -g0
    keep "$1"
    strip "$1"
    "./$1" 2>"$1.log" || true
    keep_log "$1.log"
}
capture list -E
capture column -Es
check_clean
