//! The files that a team keeps its settings in: `--config` and `--baseline`.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Parser;

use super::failure::Failure;
use super::flags::Flags;
use crate::triage::{Baseline, BaselineError};
use crate::util::encoding::open_text;
use crate::util::limits;

const VARIABLE: &str = "SYMBOLIZE_CONFIG";

fn text_of(path: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    open_text(path)
        .and_then(|text| text.take(limits::SETTINGS_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Failure::reading(path.display(), error))?;
    if bytes.len() as u64 > limits::SETTINGS_BYTES {
        return Err(Failure::reading(path.display(), "it is past the limit of 4 MiB"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn at_line(path: &Path, number: usize, problem: &str) -> Failure {
    Failure::Message(format!("{}:{number}: {problem}", path.display()))
}

pub fn baseline(path: &Path) -> Result<Baseline, Failure> {
    text_of(path)?
        .parse()
        .map_err(|error: BaselineError| at_line(path, error.line(), &error.to_string()))
}

/// `flags`, which `arguments` gave, with the file's flags before them so that they win.
pub fn with_config(flags: Flags, arguments: &[OsString]) -> Result<Flags, Failure> {
    let from_variable =
        std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    let Some(path) = flags.config.clone().or(from_variable) else { return Ok(flags) };
    let Some((program, own)) = arguments.split_first() else { return Ok(flags) };
    let mut words = vec![program.clone()];
    let text = text_of(&path)?;
    let lines = text.lines().map(str::trim).zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).peekable();
    while let Some((line, number)) = lines.next() {
        // A value may follow `=`, a blank, or stand on the next line. It needs no quotes.
        let mut added = match line.split_once([' ', '\t']) {
            Some((flag, value)) if flag.starts_with('-') && !flag.contains('=') => {
                vec![flag, value.trim_start()]
            }
            _ => vec![line],
        };
        let parse = |words: &[&str]| Flags::try_parse_from(["symbolize"].iter().chain(words));
        if added.len() == 1
            && parse(&added).is_err()
            && let Some((value, _)) = lines.next_if(|(next, _)| !next.starts_with('-'))
        {
            added.push(value);
        }
        match parse(&added) {
            Ok(Flags { config: None, .. }) if line != "--" => {
                words.extend(added.iter().map(Into::into))
            }
            Ok(_) => return Err(at_line(&path, number, "this cannot be in a file of flags")),
            Err(error) => return Err(at_line(&path, number, &first_line(&error))),
        }
    }
    Flags::try_parse_from(words.iter().chain(own))
        .map_err(|error| Failure::reading(path.display(), first_line(&error)))
}

fn first_line(error: &clap::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
