use std::process::ExitCode;

/// A long log's frames are made on one thread and freed on another, for which glibc takes a lock each time.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    trace_symbolizer::main()
}
