use std::process::ExitCode;

fn main() -> ExitCode {
    trace_symbolizer::main()
}
