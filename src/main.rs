use std::process::ExitCode;

fn main() -> ExitCode {
    trace_symbolizer::run(std::env::args_os())
}
