//! The signals that mean a crash, as opposed to an interruption.

const FATAL: [&str; 7] = ["SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSYS", "SIGTRAP"];

/// The fatal signal whose name `text` starts with.
pub fn fatal(text: &[u8]) -> Option<&'static [u8]> {
    FATAL.into_iter().map(str::as_bytes).find(|name| text.starts_with(name))
}
