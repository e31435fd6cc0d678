//! Turns the addresses in stack traces into functions, files, lines and inlined frames.
//!
//! Build a [`Symbolizer`] and ask it one of three things:
//!
//! - [`Symbolizer::open`] gives a [`Binary`], in which to look up single addresses.
//! - [`Symbolizer::symbolize_trace`] takes the [`Frame`]s of a whole stack. It finds their files,
//!   works out missing load addresses, and refuses a file that has been rebuilt since.
//! - [`Symbolizer::filter`] gives a [`Filter`], which copies a log and rewrites the frames in it.
//!   It also finds the log's [`Crash`]es, which a [`Baseline`] tells into known and new ones.
//!
//! [`Symbolizer::unwind_dump`] turns a core dump or a minidump into a log for that filter.
//!
//! Every frame gets an [`Answer`], which has its [`SourceFrame`]s or the [`Reason`] why it has none.
//!
//! ```
//! use trace_symbolizer::{PcKind, Symbolizer};
//!
//! let symbolizer = Symbolizer::builder()
//!     .search_dir("testdata/matrix/gcc-O2-pie")
//!     .on_diagnostic(|diagnostic| eprintln!("{diagnostic}"))
//!     .build()?;
//! let library = symbolizer.open("testdata/matrix/gcc-O2-pie/libwork.so")?;
//! let answer = library.lookup(0x1205, PcKind::Return);
//! let frame = &answer.source_frames()[0];
//! assert_eq!((frame.function(), frame.line()), (Some("fail"), Some(16)));
//! # Ok::<(), trace_symbolizer::Error>(())
//! ```
//!
//! ELF, Mach-O and PE files are read on any host, with DWARF or a PDB.
//!
//! # What it does to your process
//!
//! The library prints nothing, keeps no global state, and reads no environment variable unless
//! you call [`Builder::read_environment`]. The threads that it starts have ended when a call
//! returns. The crates that read PDBs and Microsoft's names can panic on damaged input. The
//! library catches that, so it needs `panic = "unwind"`, and your own panic hook sees it first.
//!
//! # Features
//!
//! `cli` is on by default. It builds the `symbolize` program and adds the functions `run` and
//! `command`. Set `default-features = false` to leave out clap and the terminal crates.
//!
//! `fetch` is on by default too. It adds an HTTP client and `Builder::fetch`, without which no
//! connection is ever opened.

#![warn(missing_docs)]
// Only the reports and the HTTP client read some fields. The default build checks for dead code.
#![cfg_attr(not(all(feature = "cli", feature = "fetch")), allow(dead_code, unused_imports))]

mod api;
#[cfg(feature = "cli")]
mod cli;
mod dump;
mod engine;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod log;
mod model;
mod symbols;
mod triage;
mod util;

pub use crate::api::{Binary, Builder, Symbolizer};
#[cfg(feature = "cli")]
pub use crate::cli::{command, main, run};
pub use crate::log::filter::Filter;
pub use crate::model::answer::{Answer, Reason};
pub use crate::model::diagnostic::Diagnostic;
pub use crate::model::error::Error;
pub use crate::model::frame::{Frame, PcKind};
pub use crate::model::source::SourceFrame;
pub use crate::triage::{Baseline, BaselineError, Crash, Signature};
