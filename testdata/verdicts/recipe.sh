#!/usr/bin/env bash
# Has each test runner run tests that pass, fail, crash, hang or leave.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need bzip2 gcc g++ cmake ctest rustc cargo cargo-nextest go
cp "$HERE/test_ways.py" .
mkdir logs

# capture LOG COMMAND...
capture() {
    (timeout 120 "${@:2}" </dev/null >"logs/$1.log" 2>&1 || true) 2>/dev/null
}

gcc -g -fsanitize=address,undefined shop.c -o shop
g++ -g shop_test.cpp -lgtest -lgtest_main -o shop_test
export ASAN_OPTIONS=print_legend=0 UBSAN_OPTIONS=print_stacktrace=1

ways=(passes fail hang freed overflow-fail overflow-hang overflow-chatty-fail)
{
    echo 'cmake_minimum_required(VERSION 3.20)'
    echo 'project(shop NONE)'
    echo 'enable_testing()'
    for way in "${ways[@]}"; do echo "add_test(NAME $way COMMAND $BUILD/shop $way)"; done
    echo 'set_tests_properties(hang overflow-hang PROPERTIES TIMEOUT 3)'
    echo 'add_test(NAME missing COMMAND no-such-program)'
    echo 'add_test(NAME disabled COMMAND false)'
    echo 'set_tests_properties(disabled PROPERTIES DISABLED ON)'
    echo 'add_test(NAME skipped COMMAND false)'
    echo 'set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 1)'
    echo "add_test(NAME asserts COMMAND $BUILD/shop_test --gtest_filter=*Passes:*Asserts)"
    echo "add_test(NAME both COMMAND $BUILD/shop_test --gtest_filter=*Fails:*Asserts)"
    echo "add_test(NAME expects COMMAND $BUILD/shop freed)"
    echo 'set_tests_properties(expects PROPERTIES PASS_REGULAR_EXPRESSION "all is well")'
    echo "add_test(NAME leaves COMMAND $BUILD/shop_test --gtest_filter=*Leaves)"
    echo "add_test(NAME aborts COMMAND $BUILD/shop_test --gtest_filter=*Asserts)"
    echo 'set_tests_properties(aborts PROPERTIES ENVIRONMENT "LD_PRELOAD='"$(gcc -print-file-name=libasan.so)"';ASAN_OPTIONS=handle_abort=1")'
    echo "add_test(NAME flaky COMMAND sh -c \"test -e seen || ! touch seen\")"
} >CMakeLists.txt
cmake -B build >/dev/null
capture ctest-passes ctest --test-dir build -V -R 'passes|disabled|skipped'
for way in fail hang freed overflow-fail overflow-chatty-fail overflow-hang missing asserts both leaves; do
    capture "ctest-$way" ctest --test-dir build -V -R "^$way$"
done
capture ctest-stops ctest --test-dir build --output-on-failure --stop-on-failure -R '^(freed|asserts)$'
capture ctest-none ctest --test-dir build -V -R nothing
capture ctest-flaky ctest --test-dir build -V -R flaky --repeat until-pass:2
capture ctest-quiet ctest --test-dir build -R '^(passes|freed)$'
capture ctest-on-failure ctest --test-dir build --output-on-failure -R '^(passes|freed|asserts|aborts)$'
cp build/Testing/Temporary/LastTest.log logs/ctest-last.log
capture ctest-twice ctest --test-dir build -V --output-on-failure -j2 -R '^(freed|asserts|aborts|overflow-chatty-fail)$'
capture ctest-repeated ctest --test-dir build -V --output-on-failure -R '^freed$' --repeat until-pass:2
capture ctest-expects ctest --test-dir build --output-on-failure -R '^expects$'

for way in Passes Fails Asserts Leaves; do
    capture "gtest-${way,}" ./shop_test "--gtest_filter=*Passes:*$way"
done
capture gtest-none ./shop_test --gtest_filter=Nothing

g++ catch.cpp -o catch
for way in passes fails faults; do capture "catch2-$way" ./catch "$way"; done

pytest=(/usr/bin/python3 -m pytest -p no:cacheprovider)
for way in passes fails faults leaves; do
    capture "pytest-$way" "${pytest[@]}" -k "$way"
    capture "pytest-$way-verbose" "${pytest[@]}" -v -k "$way"
    capture "pytest-$way-quiet" "${pytest[@]}" -q -k "$way"
done
capture pytest-stops "${pytest[@]}" -x -k 'fails or leaves'
capture pytest-none "${pytest[@]}" -k nothing
sed -i /pluggy/d logs/pytest-faults*.log

mkdir crate
printf '[package]\nname = "shop"\nedition = "2024"\n[lib]\npath = "../shop.rs"\ndoctest = false\n' >crate/Cargo.toml
export RUST_BACKTRACE=0 CARGO_TARGET_DIR=$BUILD/target
for way in passes panics fails leaves; do
    capture "cargo-$way" env -C crate cargo test --offline "$way"
done
capture cargo-quiet env -C crate cargo test --offline -q -- panics fails
capture cargo-uncaptured env -C crate cargo test --offline -- --nocapture --test-threads 1 panics passes
for way in passes panics fails; do
    capture "nextest-$way" env -C crate cargo nextest run --offline "$way"
done

echo "not Rust" >>shop.rs
capture cargo-unbuilt env -C crate cargo test --offline

for way in Passes Fails Panics; do
    capture "go-${way,}" env "GOCACHE=$BUILD/cache" go test shop_test.go -run "$way"
done
echo "not Go" >>shop_test.go
capture go-unbuilt env "GOCACHE=$BUILD/cache" go test shop_test.go

# The shadow memory says nothing here.
sed -i -E '/^([0-9]+: )?(  |=>)0x[0-9a-f]+:/d' logs/*.log
# This one is empty.
rm logs/pytest-leaves-quiet.log
bzip2 <"$HERE/../sanitizers/gcc/segv.online.log" >"$HERE/crash.bz2"
keep_log logs/*.log
check_clean
