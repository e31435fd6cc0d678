//! The log formats: one small file each, and one line in `all`.

mod addresses;
mod android;
mod apple;
mod apple_ips;
mod backtrace_symbols;
mod cursor;
mod device_sanitizer;
mod event;
mod fatal;
mod form;
mod gdb;
mod gdb_maps;
mod gfortran;
mod glog;
mod harmony;
mod hotspot;
mod iree;
mod kernel;
mod lldb;
mod llvm;
mod maps;
mod markup;
mod markup_forms;
mod pattern;
mod rust;
mod sanitizer;
mod sanitizer_report;
mod search;
mod segfault;
mod shown;
mod signal;
mod systemd;
mod two_lines;
mod valgrind;
mod windows;

pub use self::addresses::{Addresses, ONE_SHOT};
pub use self::event::{Event, Heading, Number, Sighting, Standing};
pub use self::fatal::*;
pub use self::form::{FOLDED_MARK, Form, Inlines, Numbering, Rewrite, TAIL_CALL_MARK};
pub use self::maps::mapping;
use crate::error::Error;

/// Reads one producer's lines. It matches text and does no arithmetic.
///
/// Each log gets dialects of its own, so one may remember what it has read.
pub trait Dialect {
    /// Every line that means something to it holds one of these. Empty: show it every line.
    fn cues(&self) -> &'static [&'static str];

    /// Far from any event, only lines that hold `0x` or one of these are read at all. One
    /// costs next to nothing if it has seven bytes, and its last seven are rare in ordinary text.
    fn wakers(&self) -> &'static [&'static str] {
        &[]
    }

    /// `line` has no colour codes and no trailing blanks. The first dialect to add an event
    /// has the line.
    fn read(&mut self, line: &[u8], events: &mut Vec<Event>);
}

/// Every format, the more particular before those that would match its lines too.
pub fn all(patterns: &[String]) -> Result<Vec<Box<dyn Dialect>>, Error> {
    let built_in: Vec<Box<dyn Dialect>> = vec![
        // The strings of a JSON report may hold any other format.
        Box::<apple_ips::AppleIps>::default(),
        Box::<hotspot::Hotspot>::default(),
        Box::<harmony::Harmony>::default(),
        Box::<markup::Markup>::default(),
        Box::<lldb::Lldb>::default(),
        Box::new(android::Android),
        Box::<valgrind::Valgrind>::default(),
        // These five all write `#N 0x…`.
        Box::<systemd::Systemd>::default(),
        Box::<gdb::Gdb>::default(),
        Box::<gfortran::Gfortran>::default(),
        Box::<llvm::Llvm>::default(),
        Box::new(sanitizer::Sanitizer),
        Box::<rust::Rust>::default(),
        Box::<glog::Glog>::default(),
        Box::<kernel::Kernel>::default(),
        Box::new(segfault::Segfault),
        Box::<device_sanitizer::DeviceSanitizer>::default(),
        Box::<sanitizer_report::SanitizerReport>::default(),
        Box::new(iree::Iree),
        Box::<apple::Apple>::default(),
        Box::<windows::Windows>::default(),
        Box::new(backtrace_symbols::BacktraceSymbols),
        Box::new(gdb_maps::GdbMaps),
        Box::new(maps::Maps),
    ];
    Ok(pattern::dialects(patterns)?.into_iter().chain(built_in).collect())
}
