//! Turns the command line and the environment into a `Config`.

mod flags;
mod operands;
pub mod run;
pub mod standin;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use clap::ColorChoice;

pub use self::flags::Flags;
use self::operands::Operands;
use crate::formats;
use crate::model::config::{Config, Job, Log, OutputFormat, PcType, SearchPaths, Settings, Style};
use crate::model::error::Error;
use crate::model::message::Messages;
use crate::model::process::Process;

pub fn config(flags: Flags) -> Result<Config, Error> {
    let operands = Operands::sort(flags.operands)?;
    if let Some(sysroot) = flags.sysroot.as_ref().filter(|sysroot| !sysroot.is_dir()) {
        return Err(Error::Failed(format!("--sysroot {}: no such folder", sysroot.display())));
    }
    let search = SearchPaths {
        files: operands.files,
        folders: operands.folders,
        aliases: flags.module.into_iter().map(|(name, path)| (name.into(), path.into())).collect(),
        sysroot: flags.sysroot,
        arch: flags.arch,
        debug_roots: Vec::new(),
    };
    let job = if operands.queries.is_empty() {
        log_job(operands.logs, flags.in_place)?
    } else {
        check_one_shot(&operands.logs, &search, flags.format, flags.in_place.is_some())?;
        Job::OneShot(operands.queries)
    };
    let is_in_place = matches!(job, Job::InPlace { .. });
    if is_in_place && flags.output.is_some() && flags.format == OutputFormat::Text && !flags.summary
    {
        return Err(Error::Failed(
            "with --in-place, --output has nothing to hold; add --summary or --format".into(),
        ));
    }
    if let Some(output) = &flags.output {
        let modules = search.files.iter().chain(search.aliases.iter().map(|(_, path)| path));
        crate::cli::run::check_output(
            output,
            &job,
            modules.chain(&flags.maps).chain(&flags.jit_map),
        )?;
    }
    // With a report format, the log still goes to standard output.
    let is_for_terminal = (flags.output.is_none() || flags.format != OutputFormat::Text)
        && !is_in_place
        && io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    let color = match flags.color {
        ColorChoice::Auto => {
            is_for_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        }
        choice => choice == ColorChoice::Always,
    };
    Ok(Config {
        job,
        settings: Settings {
            search,
            load_addresses: flags.load_address,
            maps: flags.maps.as_deref().map(read_maps).transpose()?.unwrap_or_default(),
            jit_maps: flags.jit_map,
            pc_type: if flags.return_address { PcType::ReturnsNoZeroth } else { flags.pc_type },
            path_map: flags.path_map.clone(),
            no_tail_calls: flags.no_tail_calls,
            no_verify: flags.no_verify,
            messages: Messages::new(flags.quiet, flags.explain),
        },
        patterns: flags.pattern,
        style: Style {
            keep_addresses: flags.keep_addresses,
            color,
            source_context: flags.source_context,
            path_map: flags.path_map,
        },
        format: flags.format,
        output: flags.output,
        summary: flags.summary,
        fail_on: flags.fail_on,
    })
}

fn log_job(logs: Vec<Log>, in_place: Option<Option<std::ffi::OsString>>) -> Result<Job, Error> {
    let Some(backup_suffix) = in_place else {
        return Ok(Job::Filter(if logs.is_empty() { vec![Log::StandardInput] } else { logs }));
    };
    let is_unfit = |suffix: &std::ffi::OsString| {
        suffix.is_empty() || suffix.to_string_lossy().contains(std::path::is_separator)
    };
    if backup_suffix.as_ref().is_some_and(is_unfit) {
        return Err(Error::Failed(
            "--in-place=SUFFIX needs an ending for a name, such as .orig".into(),
        ));
    }
    let path = |log| match log {
        Log::File(path) => Some(path),
        Log::StandardInput => None,
    };
    let logs: Option<Vec<PathBuf>> = logs.into_iter().map(path).collect();
    let logs = logs.filter(|logs| !logs.is_empty());
    let logs = logs.ok_or(Error::Failed(
        "--in-place cannot rewrite standard input; name the log files".into(),
    ))?;
    Ok(Job::InPlace { logs, backup_suffix })
}

fn check_one_shot(
    logs: &[Log],
    search: &SearchPaths,
    format: OutputFormat,
    is_in_place: bool,
) -> Result<(), Error> {
    let problem = match logs.first() {
        Some(Log::File(path)) => match std::fs::metadata(path) {
            Err(error) => return Err(Error::reading(path.display(), error)),
            Ok(_) => format!("{} is not a binary, and a log cannot be given together with addresses", path.display()),
        },
        Some(Log::StandardInput) => "give either addresses or a log, not both".into(),
        None if is_in_place => "--in-place rewrites logs, but an operand names no file and reads as an address".into(),
        None if search.files.is_empty() && search.aliases.is_empty() => {
            "an operand names no file and reads as an address; give its binary too: symbolize BINARY ADDRESS".into()
        }
        None if !matches!(format, OutputFormat::Text | OutputFormat::Json) => "addresses are answered as text or json only".into(),
        None => return Ok(()),
    };
    Err(Error::Failed(problem))
}

fn read_maps(path: &Path) -> Result<Process, Error> {
    use std::io::Read;
    let mut text = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| {
        let decoded =
            encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file);
        decoded.take(crate::util::limits::HELD_BYTES).read_to_end(&mut text)
    });
    read.map_err(|error| Error::reading(path.display(), error))?;
    let mut process = Process::default();
    let mappings = text.lines().filter_map(|line| formats::mapping(line.trim_ascii_end()));
    if mappings.map(|(_, mapping)| process.announce(mapping)).count() == 0 {
        return Err(Error::Failed(format!(
            "--maps {}: it maps no file; pass a copy of /proc/PID/maps",
            path.display()
        )));
    }
    Ok(process)
}
