//! Tells what each operand is by looking at it.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::cli::config::{Log, Query};
use crate::cli::failure::Failure;
use crate::cli::magic::{dump_advice, starts_like_module};
use crate::dump::is_dump;
use crate::symbols::archive::{is_archive, is_unreadable, unpacked_head};
use crate::util::number::hex;

/// How the compressed files start that are not read, and what unpacks them.
const COMPRESSED: [(&[u8], &str); 2] = [(b"BZh91AY&SY", "bzcat"), (b"\x04\x22\x4d\x18", "lz4cat")];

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
            match fs::metadata(&path) {
                _ if path == Path::new("-") => sorted.logs.push(Log::StandardInput),
                Ok(metadata) if metadata.is_dir() || (metadata.is_file() && is_module(&path)?) => {
                    sorted.places.push(path)
                }
                Ok(_) => sorted.logs.push(Log::File(path)),
                Err(_) => match path.to_str().and_then(query) {
                    Some(query) => sorted.queries.push(query),
                    // Reading it will say what is wrong, without stopping the other logs.
                    None => sorted.logs.push(Log::File(path)),
                },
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
    if let Some((_, tool)) = COMPRESSED.iter().find(|(magic, _)| head.starts_with(magic)) {
        let advice = format!("unpack it first, or if it is a log: {tool} {name} | symbolize");
        return Err(Failure::Message(format!("{name} is compressed; {advice}")));
    }
    Ok(starts_like_module(&head) || is_archive(path))
}

/// `0x4061fe`, `4061fe` or `main+0x1c`.
fn query(text: &str) -> Option<Query> {
    hex(text.as_bytes()).map(Query::Address).or_else(|| {
        let (name, offset) =
            text.rsplit_once('+').filter(|(name, _)| !name.is_empty() && !name.contains('/'))?;
        Some(Query::Symbol { name: name.into(), offset: hex(offset.as_bytes())? })
    })
}
