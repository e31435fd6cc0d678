//! What the command line asks for, validated.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::BString;
use clap::ValueEnum;

use super::messages::Messages;
use crate::triage::Baseline;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
    Markdown,
    Baseline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Unresolved,
    Crash,
    New,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum NameStyle {
    Full,
    Short,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Log {
    StandardInput,
    File(PathBuf),
    /// Every log in it.
    Archive(PathBuf),
}

/// An address operand.
#[derive(Clone)]
pub enum Query {
    Address(u64),
    Symbol { name: BString, offset: u64 },
}

pub enum Job {
    Filter(Vec<Log>),
    InPlace { logs: Vec<PathBuf>, backup_suffix: Option<OsString> },
    OneShot(Vec<Query>),
}

/// Everything but the settings of the `Symbolizer`, which are in its builder.
pub struct Config {
    pub job: Job,
    pub messages: Messages,
    /// What `--logs` has named. Binaries are looked for there too, but none is expected.
    pub log_places: Vec<PathBuf>,
    pub patterns: Vec<String>,
    pub guesses: bool,
    pub keep_addresses: bool,
    pub color: bool,
    pub source_context: Option<u32>,
    pub format: OutputFormat,
    pub output: Option<PathBuf>,
    pub summary: bool,
    pub fail_on: Vec<FailOn>,
    pub baseline: Option<Baseline>,
    pub ignored_frames: Vec<String>,
}

impl Config {
    /// Filters standard input to standard output, with no report.
    pub fn plain(messages: Messages) -> Self {
        Self {
            job: Job::Filter(vec![Log::StandardInput]),
            messages,
            log_places: Vec::new(),
            patterns: Vec::new(),
            guesses: true,
            keep_addresses: false,
            color: false,
            source_context: None,
            format: OutputFormat::Text,
            output: None,
            summary: false,
            fail_on: Vec::new(),
            baseline: None,
            ignored_frames: Vec::new(),
        }
    }
}
