//! Tells what each operand is by looking at it.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::cli::config::{Log, Query};
use crate::cli::failure::Failure;
use crate::cli::magic::{dump_advice, starts_like_module, unread_compression};
use crate::dump::is_dump;
use crate::symbols::archive::{is_archive, is_unreadable, unpacked_head};
use crate::util::number::hex;

#[derive(Default)]
pub struct Operands {
    /// Binaries, debug files, folders and archives.
    pub places: Vec<PathBuf>,
    pub logs: Vec<Log>,
    pub queries: Vec<Query>,
}

impl Operands {
    pub fn sort(operands: &[OsString]) -> Result<Self, Failure> {
        let mut sorted = Self::default();
        for path in operands.iter().map(PathBuf::from) {
            if path == Path::new("-") {
                sorted.logs.push(Log::StandardInput);
            } else if let Ok(metadata) = fs::metadata(&path) {
                if metadata.is_dir() || (metadata.is_file() && is_module(&path)?) {
                    sorted.places.push(path);
                } else {
                    sorted.logs.push(Log::File(path));
                }
            } else if let Some(query) = path.to_str().and_then(query) {
                sorted.queries.push(query);
            } else {
                // Reading it will say what is wrong, without stopping the other logs.
                sorted.logs.push(Log::File(path));
            }
        }
        Ok(sorted)
    }

    /// Adds standard input if each log is so damaged that it may as well have held binaries. The log
    /// that was meant would otherwise be dropped.
    pub fn add_input_if_in_doubt(&mut self) {
        let is_in_doubt = |log: &Log| matches!(log, Log::File(path) if is_unreadable(path));
        if !self.logs.is_empty() && self.logs.iter().all(is_in_doubt) && !io::stdin().is_terminal()
        {
            self.logs.push(Log::StandardInput);
        }
    }
}

fn is_module(path: &Path) -> Result<bool, Failure> {
    let head = unpacked_head(path).unwrap_or_default();
    let name = path.display();
    if is_dump(&head) {
        return Ok(false);
    }
    if let Some(advice) = dump_advice(&head, &name.to_string()) {
        return Err(Failure::Message(format!("{name} is {advice}")));
    }
    if head.starts_with(b"#!") {
        let advice = "pass the program that it starts, or the folder that holds it (libtool keeps it in .libs)";
        return Err(Failure::Message(format!(
            "{name} is a script, not a binary or a log; {advice}"
        )));
    }
    let tool = match unread_compression(&head) {
        Some("bzip2") => "bzcat",
        Some("lz4") => "lz4cat",
        _ => return Ok(starts_like_module(&head) || is_archive(path)),
    };
    let advice = format!("unpack it first, or if it is a log: {tool} {name} | symbolize");
    Err(Failure::Message(format!("{name} is compressed; {advice}")))
}

/// `0x4061fe`, `4061fe` or `main+0x1c`.
fn query(text: &str) -> Option<Query> {
    if let Some(address) = hex(text.as_bytes()) {
        return Some(Query::Address(address));
    }
    let (name, offset) = text.rsplit_once('+')?;
    if name.is_empty() || name.contains('/') {
        return None;
    }
    Some(Query::Symbol { name: name.into(), offset: hex(offset.as_bytes())? })
}
