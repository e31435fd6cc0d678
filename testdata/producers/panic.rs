//! Panics six calls deep.
use std::hint::black_box;

#[inline(never)]
fn fail() {
    if black_box(true) {
        panic!("bad magic"); // @rs_fail_panics
    }
}

#[inline(always)]
fn check() {
    fail(); // @rs_check_calls_fail
    black_box(1);
}

#[inline(never)]
fn parse() {
    check(); // @rs_parse_calls_check
    black_box(2);
}

#[inline(never)]
fn load() {
    parse(); // @rs_load_calls_parse
    black_box(3);
}

#[inline(never)]
fn work() {
    load(); // @rs_work_calls_load
    black_box(4);
}

#[inline(never)]
fn run() {
    work(); // @rs_run_calls_work
    black_box(5);
}

fn main() {
    run(); // @rs_main_calls_run
    black_box(6);
}
