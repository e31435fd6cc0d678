//! The flags, which also make the help, the man page and the shell completions.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ColorChoice, Parser, ValueHint};

use crate::cli::config::{FailOn, NameStyle, OutputFormat};
use crate::cli::value_error::ValueError;
use crate::model::frame::Arch;
use crate::model::settings::{LoadAddress, PcType};
use crate::util::number::hex;

const EXAMPLES: &str = "\
Examples:
  ./app 2>&1 | symbolize            modules are found by the log's own paths
  symbolize build/ crash.log        look in build/, at any depth
  symbolize build/app 0x4061fe      one address; also main+0x1c
  symbolize -i build/ logs/*.log    rewrite the files";

/// Puts functions, files, lines and inlined frames into crash logs
#[derive(Parser)]
#[command(name = "symbolize", version, after_help = EXAMPLES, max_term_width = 100, args_override_self = true)]
pub struct Flags {
    /// Binaries, debug files, folders, archives, logs and addresses, in any order
    #[arg(value_name = "OPERAND", value_hint = ValueHint::AnyPath)]
    pub operands: Vec<OsString>,

    /// Read flags from FILE, one a line [env: SYMBOLIZE_CONFIG]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Read every log in a folder or an archive
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub logs: Vec<PathBuf>,

    /// Use PATH for the module that the log calls NAME
    #[arg(long, value_name = "NAME=PATH", value_parser = pair, help_heading = "Finding code")]
    pub module: Vec<(String, String)>,
    /// Look for the log's absolute paths under DIR
    #[arg(long, value_name = "DIR", help_heading = "Finding code")]
    pub sysroot: Option<PathBuf>,
    /// Where a module's first byte was mapped
    #[arg(long, value_name = "[MODULE=]ADDR", value_parser = load_address, help_heading = "Finding code")]
    pub load_address: Vec<LoadAddress>,
    /// Ask the servers in DEBUGINFOD_URLS and _NT_SYMBOL_PATH
    #[arg(long, help_heading = "Finding code")]
    pub fetch: bool,
    /// A saved /proc/PID/maps
    #[arg(long, value_name = "FILE", help_heading = "Finding code")]
    pub maps: Option<PathBuf>,
    /// A perf map or jitdump for JIT code
    #[arg(long, value_name = "FILE", help_heading = "Finding code")]
    pub jit_map: Vec<PathBuf>,
    /// The slice of a fat binary
    #[arg(long, value_parser = arch, help_heading = "Finding code")]
    pub arch: Option<Arch>,
    /// Use a module although it does not fit the trace
    #[arg(long, help_heading = "Finding code")]
    pub no_verify: bool,
    /// Say where files were looked for, and which were used
    #[arg(long, help_heading = "Finding code")]
    pub explain: bool,

    /// auto, returns, returns-no-zeroth or calls
    #[arg(
        long,
        value_name = "TYPE",
        default_value = "auto",
        hide_default_value = true,
        hide_possible_values = true,
        help_heading = "Reading frames"
    )]
    pub pc_type: PcType,
    /// Short for --pc-type returns-no-zeroth
    #[arg(short, long, overrides_with = "pc_type", help_heading = "Reading frames")]
    pub return_address: bool,
    /// Your own format; groups: address, module, symbol, offset
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Reading frames")]
    pub pattern: Vec<String>,
    /// Leave traces in unknown formats alone
    #[arg(long, help_heading = "Reading frames")]
    pub no_guess: bool,
    /// Restore no frames that tail calls removed
    #[arg(long, help_heading = "Reading frames")]
    pub no_tail_calls: bool,

    /// Rewrite each log; keep the original under SUFFIX
    #[arg(short, long, value_name = "SUFFIX", num_args = 0..=1, require_equals = true, help_heading = "Output")]
    pub in_place: Option<Option<OsString>>,
    /// Write the result to FILE
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// text, json, summary, html, markdown, github, sarif or baseline
    #[arg(
        long,
        default_value = "text",
        hide_default_value = true,
        hide_possible_values = true,
        help_heading = "Output"
    )]
    pub format: OutputFormat,
    /// List the distinct crashes after the log
    #[arg(long, help_heading = "Output")]
    pub summary: bool,
    /// Exit with 1 on: unresolved, crash, new
    #[arg(
        long,
        value_name = "WHAT",
        value_delimiter = ',',
        hide_possible_values = true,
        help_heading = "Output"
    )]
    pub fail_on: Vec<FailOn>,
    /// The crashes that are not new
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub baseline: Option<PathBuf>,
    /// Add the new crashes to that file
    #[arg(long, help_heading = "Output")]
    pub update_baseline: bool,
    /// Drop the baseline's entries that no crash matched
    #[arg(long, help_heading = "Output")]
    pub prune_baseline: bool,
    /// Never blame this function, path or module
    #[arg(long, value_name = "GLOB", help_heading = "Output")]
    pub ignore_frames: Vec<String>,
    /// Rewrite the start of source paths
    #[arg(long, value_name = "FROM=TO", value_parser = pair, help_heading = "Output")]
    pub path_map: Vec<(String, String)>,
    /// full, or short: no parameters or template arguments
    #[arg(
        long,
        value_name = "STYLE",
        default_value = "full",
        hide_default_value = true,
        hide_possible_values = true,
        help_heading = "Output"
    )]
    pub names: NameStyle,
    /// End each rewritten frame with (module+0xoffset)
    #[arg(long, help_heading = "Output")]
    pub keep_addresses: bool,
    /// Show N lines of source around the first frames
    #[arg(long, value_name = "N", help_heading = "Output")]
    pub source_context: Option<u32>,
    /// auto, always or never
    #[arg(
        long,
        value_name = "WHEN",
        default_value = "auto",
        hide_default_value = true,
        hide_possible_values = true,
        help_heading = "Output"
    )]
    pub color: ColorChoice,
    /// Say nothing about unresolved frames
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
}

fn pair(text: &str) -> Result<(String, String), ValueError> {
    match text.split_once('=') {
        None | Some(("", _)) => Err(ValueError::NoPair),
        Some((left, right)) => Ok((left.into(), right.into())),
    }
}

fn load_address(text: &str) -> Result<LoadAddress, ValueError> {
    let (module, address) = match text.rsplit_once('=') {
        Some((module, address)) => (Some(module.into()), address),
        None => (None, text),
    };
    let address = hex(address.as_bytes()).ok_or(ValueError::NoAddress)?;
    Ok(LoadAddress { module, address })
}

fn arch(text: &str) -> Result<Arch, ValueError> {
    Arch::from_name(text.as_bytes()).ok_or(ValueError::UnknownArch)
}
