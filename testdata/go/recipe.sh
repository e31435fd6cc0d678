#!/usr/bin/env bash
# A Go program that is linked with -s -w, and the stack that it prints. It needs Go 1.20 or later.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need go xz

GOCACHE=$BUILD/cache GOTOOLCHAIN=local go build -trimpath -buildvcs=false -ldflags='-s -w' -o app main.go
./app 2>app.log
xz -9 app
keep app.xz
keep_log app.log
check_clean
