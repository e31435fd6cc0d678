//! Turns the flags and the environment into a `Config` and a `Symbolizer`'s settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::ColorChoice;

use super::config::{Config, FailOn, Job, Log, NameStyle, OutputFormat};
use super::console;
use super::failure::Failure;
use super::flags::Flags;
use super::log_search::{FoundLogs, logs_in};
use super::messages::Messages;
use super::operands::Operands;
use super::run::{check_output, is_same_file, is_standard_output};
use super::settings_file;
use crate::api::{Builder, Symbolizer};
use crate::model::settings::{PcType, SearchPaths};
use crate::symbols::archive::is_archive;
use crate::triage::Baseline;

pub fn validate(mut flags: Flags) -> Result<(Config, Builder), Failure> {
    let messages = Messages::new(flags.quiet);
    let mut operands = Operands::sort(&flags.operands)?;
    if flags.in_place.is_none() && flags.logs.is_empty() {
        operands.add_input_if_in_doubt();
    }
    let baseline = baseline(&mut flags)?;
    let mut skipped_logs = Vec::new();
    for root in &flags.logs {
        let found = logs_under(root, &flags, &messages)?;
        operands.logs.extend(found.logs);
        skipped_logs.extend(found.skipped.iter().map(ToString::to_string));
        if (root.is_dir() || is_archive(root)) && !operands.places.contains(root) {
            operands.places.push(root.clone());
        }
    }
    if let Some(sysroot) = flags.sysroot.as_ref().filter(|sysroot| !sysroot.is_dir()) {
        return Err(Failure::Message(format!("--sysroot {}: no such folder", sysroot.display())));
    }
    let builder = builder(&flags, &operands.places, &messages);
    let search = &builder.settings.search;
    let job = if operands.queries.is_empty() {
        log_job(operands.logs, flags.in_place, flags.logs.is_empty())?
    } else {
        check_one_shot(&operands.logs, search, flags.format, flags.in_place.is_some())?;
        Job::OneShot(operands.queries)
    };
    let is_in_place = matches!(job, Job::InPlace { .. });
    let is_text = flags.format == OutputFormat::Text;
    if is_in_place && flags.output.is_some() && is_text && !flags.summary {
        return refuse("with --in-place, --output has nothing to hold; add --summary or --format");
    }
    if let Some(output) = &flags.output {
        let settings = flags.baseline.iter().chain(&flags.config);
        let modules = search.files.iter().chain(search.aliases.iter().map(|(_, path)| path));
        check_output(
            output,
            &job,
            modules.chain(&flags.maps).chain(&flags.jit_map).chain(settings),
        )?;
    }
    // With a report format, the log still goes to standard output.
    let writes_log_out = (flags.output.is_none() || !is_text) && !is_in_place;
    let writes_summary_out = flags.format == OutputFormat::Summary && flags.output.is_none();
    let config = Config {
        job,
        messages,
        log_places: flags.logs,
        patterns: flags.pattern,
        guesses: !flags.no_guess,
        keep_addresses: flags.keep_addresses,
        color: wants_color(flags.color, writes_log_out || writes_summary_out),
        source_context: flags.source_context,
        format: flags.format,
        output: flags.output,
        summary: flags.summary && !writes_summary_out,
        fail_on: flags.fail_on,
        baseline,
        updated_baseline: if flags.update_baseline { flags.baseline } else { None },
        prunes_baseline: flags.prune_baseline,
        ignored_frames: flags.ignore_frames,
        skipped_logs,
    };
    Ok((config, builder))
}

/// Reads the baseline. To name it as the `--output` of its own format is to update it.
fn baseline(flags: &mut Flags) -> Result<Option<Baseline>, Failure> {
    let Some(path) = &flags.baseline else {
        if flags.fail_on.contains(&FailOn::New) {
            return refuse("--fail-on new needs --baseline FILE; write one with --format baseline");
        } else if flags.update_baseline || flags.prune_baseline {
            return refuse("--update-baseline and --prune-baseline need --baseline FILE");
        }
        return Ok(None);
    };
    let is_written = flags.format == OutputFormat::Baseline;
    if is_written && flags.output.as_ref().is_some_and(|output| is_same_file(output, path)) {
        flags.format = OutputFormat::Text;
        flags.output = None;
        flags.update_baseline = true;
    } else if is_standard_output(path) {
        return Err(Failure::Message(format!(
            "{} is both the baseline and the output, and `>` has the shell empty it first; \
             restore it if so, and use --update-baseline",
            path.display()
        )));
    } else if flags.prune_baseline && !is_written && !flags.update_baseline {
        return refuse("--prune-baseline needs --update-baseline or --format baseline");
    }
    if flags.update_baseline && !path.exists() {
        return Ok(Some(Baseline::default()));
    }
    settings_file::baseline(path).map(Some)
}

/// What an earlier run has left there as a report or a backup is no log.
fn logs_under(root: &Path, flags: &Flags, messages: &Messages) -> Result<FoundLogs, Failure> {
    let own: Vec<PathBuf> = flags
        .output
        .iter()
        .chain(&flags.baseline)
        .filter_map(|it| it.canonicalize().ok())
        .collect();
    let suffix = flags.in_place.clone().flatten().filter(|it| !it.is_empty());
    let is_backup = |path: &Path| {
        suffix.iter().any(|it| path.as_os_str().as_encoded_bytes().ends_with(it.as_encoded_bytes()))
    };
    let is_own =
        |path: &Path| !own.is_empty() && path.canonicalize().is_ok_and(|it| own.contains(&it));
    let mut found = logs_in(root, &flags.logs, |path| !is_backup(path) && !is_own(path))?;
    if flags.in_place.is_some() {
        for log in found.logs.extract_if(.., |log| matches!(log, Log::Archive(_))) {
            let Log::Archive(path) = log else { continue };
            let problem = format!(
                "--in-place cannot rewrite the logs in {}; unpack it first",
                path.display()
            );
            if path == root {
                return refuse(problem);
            }
            found.skipped.push(Failure::Message(problem));
        }
    }
    if found.logs.is_empty() {
        messages.say(format!("{} holds no log", root.display()));
    }
    Ok(found)
}

fn builder(flags: &Flags, places: &[PathBuf], messages: &Messages) -> Builder {
    let mut builder = Symbolizer::builder()
        .read_environment()
        .on_diagnostic(messages.reporter())
        .explain(flags.explain)
        .tail_calls(!flags.no_tail_calls)
        .short_names(flags.names == NameStyle::Short)
        .verify(!flags.no_verify);
    for path in places {
        builder = if path.is_dir() { builder.search_dir(path) } else { builder.file(path) };
    }
    for (name, path) in &flags.module {
        builder = builder.module(name, path);
    }
    for (from, to) in &flags.path_map {
        builder = builder.map_source_path(from, to);
    }
    for path in &flags.jit_map {
        builder = builder.jit_map(path);
    }
    if let Some(path) = &flags.sysroot {
        builder = builder.sysroot(path);
    }
    if let Some(path) = &flags.maps {
        builder = builder.maps(path);
    }
    builder.fetches = flags.fetch;
    let settings = &mut builder.settings;
    settings.search.arch = flags.arch;
    settings.load_addresses.clone_from(&flags.load_address);
    settings.pc_type = if flags.return_address { PcType::ReturnsNoZeroth } else { flags.pc_type };
    builder
}

/// `writes_log_out` says that the log goes to standard output.
pub fn wants_color(choice: ColorChoice, writes_log_out: bool) -> bool {
    // This comes first, since `always` too needs a Windows console to be set up.
    let shows_color = writes_log_out && choice != ColorChoice::Never && console::shows_color();
    if choice != ColorChoice::Auto {
        return choice == ColorChoice::Always;
    }
    shows_color
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// `needs_log` says that standard input stands in if there is no other.
fn log_job(
    mut logs: Vec<Log>,
    in_place: Option<Option<OsString>>,
    needs_log: bool,
) -> Result<Job, Failure> {
    if logs.is_empty() && needs_log {
        logs.push(Log::StandardInput);
    }
    let Some(backup_suffix) = in_place else { return Ok(Job::Filter(logs)) };
    if let Some(suffix) = &backup_suffix
        && (suffix.is_empty() || suffix.to_string_lossy().contains(std::path::is_separator))
    {
        return refuse("--in-place=SUFFIX needs an ending for a name, such as .orig");
    }
    match logs.iter().map(|log| log.file().map(PathBuf::from)).collect() {
        Some(logs) => Ok(Job::InPlace { logs, backup_suffix }),
        None => {
            refuse("--in-place cannot rewrite standard input or an archive; name the log files")
        }
    }
}

fn check_one_shot(
    logs: &[Log],
    search: &SearchPaths,
    format: OutputFormat,
    is_in_place: bool,
) -> Result<(), Failure> {
    if let Some(Log::File(path)) = logs.first() {
        let name = path.display();
        std::fs::metadata(path).map_err(|error| Failure::reading(&name, error))?;
        refuse(format!("{name} is not a binary, and a log cannot be given together with addresses"))
    } else if !logs.is_empty() {
        refuse("give either addresses or a log, not both")
    } else if is_in_place {
        refuse("--in-place rewrites logs, but an operand names no file and reads as an address")
    } else if search.files.is_empty() && search.aliases.is_empty() {
        refuse(
            "an operand names no file and reads as an address; give its binary too: symbolize BINARY ADDRESS",
        )
    } else if !matches!(format, OutputFormat::Text | OutputFormat::Json) {
        refuse("addresses are answered as text or json only")
    } else {
        Ok(())
    }
}

fn refuse<T>(problem: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Message(problem.into()))
}
