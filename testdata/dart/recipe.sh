#!/usr/bin/env bash
# The symbols that Dart splits off a program, as Flutter's --split-debug-info has it do, and its trace.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need dart dartaotruntime
cp "$HERE/shop.dart" .

dart compile aot-snapshot -S shop.symbols shop.dart -o shop.aot
dartaotruntime shop.aot 2>shop.log || true
# Dart cannot map paths, so the build folder is replaced by a name of the same length.
sed -i "s|$BUILD|/src/dart/bin/store|g" shop.symbols
keep shop.symbols
keep_log shop.log
check_clean
