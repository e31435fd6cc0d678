//! What the command line asks for, validated.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::BString;
use clap::ValueEnum;

use super::messages::Messages;
use crate::triage::Baseline;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    #[default]
    Text,
    Json,
    Summary,
    Html,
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

impl Log {
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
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
    /// The baseline's file, if that is to be brought up to date.
    pub updated_baseline: Option<PathBuf>,
    pub prunes_baseline: bool,
    pub ignored_frames: Vec<String>,
    /// What `--logs` has left out although it may hold a log, each as a message with the cause.
    pub skipped_logs: Vec<String>,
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
            updated_baseline: None,
            prunes_baseline: false,
            ignored_frames: Vec::new(),
            skipped_logs: Vec::new(),
        }
    }
}
