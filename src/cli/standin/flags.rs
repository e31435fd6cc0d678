//! The command lines of LLVM's tools and of GNU's.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgAction, ColorChoice, Parser};

use super::arguments::expanded;
use super::options::{FunctionNames, Options, Paths, ReplyStyle};
use super::request::c_number;
use super::target::RequestTarget;
use super::tool::Tool;
use crate::cli::value_error::ValueError;
use crate::model::frame::{Arch, BuildId};

const VERSION: &str = concat!("(symbolize) ", env!("CARGO_PKG_VERSION"));

/// Spellings that LLVM keeps for old callers.
const OLD_SPELLINGS: [(&str, &str); 4] = [
    ("-demangle=true", "--demangle"),
    ("-demangle=false", "--no-demangle"),
    ("--inlining=true", "--inlines"),
    ("--inlining=false", "--no-inlines"),
];

pub fn parse(tool: Tool, arguments: &[OsString]) -> Result<Options, clap::Error> {
    let arguments = expanded(tool, arguments)
        .map_err(|why| clap::Error::raw(ErrorKind::Io, format!("{why}\n")))?;
    let arguments = [tool.name().into()].into_iter().chain(arguments);
    if tool == Tool::GnuAddr2line {
        return GnuFlags::try_parse_from(arguments).map(GnuFlags::options);
    }
    let modern = |argument: OsString| {
        let spelling = OLD_SPELLINGS.iter().find(|(old, _)| argument == *old);
        spelling.map_or(argument, |(_, new)| new.into())
    };
    LlvmFlags::try_parse_from(arguments.map(modern)).map(|flags| flags.options(tool))
}

/// symbolize, standing in for LLVM's symbolizer
#[derive(Parser)]
#[command(name = "llvm-symbolizer", version = VERSION)]
#[command(args_override_self = true, disable_version_flag = true)]
struct LlvmFlags {
    /// [CODE|DATA|FRAME] [FILE] ADDRESS; without any, read from standard input
    requests: Vec<OsString>,
    /// The file that all requests are about
    #[arg(short = 'e', long, visible_alias = "exe", value_name = "FILE")]
    obj: Option<OsString>,
    /// The same, by its build id
    #[arg(long, value_name = "HEX", value_parser = build_id, conflicts_with = "obj")]
    build_id: Option<BuildId>,
    /// Print each address before its answer
    #[arg(short, long, visible_alias = "print-address")]
    addresses: bool,
    /// Which name of a function to print
    #[arg(short, long, num_args = 0..=1, require_equals = true, default_missing_value = "linkage")]
    functions: Option<FunctionNames>,
    /// Demangle names
    #[arg(short = 'C', long, overrides_with = "no_demangle")]
    demangle: bool,
    /// Leave names mangled
    #[arg(long)]
    no_demangle: bool,
    /// Print inlined frames
    #[arg(short, long, visible_alias = "inlining", overrides_with = "no_inlines")]
    inlines: bool,
    /// Print one frame for each address
    #[arg(long)]
    no_inlines: bool,
    /// Print each frame on one line, or indent JSON
    #[arg(short, long)]
    pretty_print: bool,
    /// Print where each function starts, too
    #[arg(long)]
    verbose: bool,
    /// Print paths without their folders
    #[arg(short = 's', long, overrides_with = "relativenames")]
    basenames: bool,
    /// Print paths without the compilation folder
    #[arg(long)]
    relativenames: bool,
    /// The form of the replies
    #[arg(long, value_name = "STYLE")]
    output_style: Option<ReplyStyle>,
    /// Count addresses from a PE file's image base
    #[arg(long)]
    relative_address: bool,
    /// Take this off each address
    #[arg(long, value_name = "OFFSET", value_parser = number)]
    adjust_vma: Option<u64>,
    /// Keep the top bits of an arm64 address
    #[arg(long)]
    no_untag_addresses: bool,
    /// The slice of a fat binary, where the request names none
    #[arg(long, value_name = "ARCH")]
    default_arch: Option<String>,
    /// A folder laid out like /usr/lib/debug
    #[arg(long, visible_alias = "fallback-debug-path", value_name = "FOLDER")]
    debug_file_directory: Vec<PathBuf>,
    /// A .dSYM bundle to look in
    #[arg(long, value_name = "BUNDLE")]
    dsym_hint: Vec<PathBuf>,
    /// Symbolize the log on standard input
    #[arg(long)]
    filter_markup: bool,
    /// Colour that log's frames
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "auto", default_missing_value = "always")]
    color: ColorChoice,
    /// Ask the servers in DEBUGINFOD_URLS for missing files
    #[arg(long, overrides_with = "no_debuginfod")]
    debuginfod: bool,
    /// Ask no server, which is the default
    #[arg(long)]
    no_debuginfod: bool,
    /// A folder with GSYM files
    #[arg(long, value_name = "FOLDER")]
    gsym_file_directory: Vec<PathBuf>,
    /// Read no GSYM file
    #[arg(long)]
    disable_gsym: bool,
    /// No effect
    #[arg(long = "cache-size", value_name = "BYTES", value_parser = number)]
    _cache_size: Option<u64>,
    /// Print the version
    #[arg(short, long, action = ArgAction::Version)]
    version: (),
}

impl LlvmFlags {
    fn options(self, tool: Tool) -> Options {
        let is_symbolizer = tool == Tool::LlvmSymbolizer;
        let style = if is_symbolizer { ReplyStyle::Llvm } else { ReplyStyle::Gnu };
        let functions = if is_symbolizer { FunctionNames::Linkage } else { FunctionNames::None };
        let paths = if self.basenames {
            Paths::BaseNames
        } else if self.relativenames {
            Paths::Relative
        } else {
            Paths::Whole
        };
        let path = self.obj.filter(|path| !path.is_empty());
        let path = path.map(|path| RequestTarget::Path(path.into_encoded_bytes().into()));
        Options {
            tool,
            target: path.or(self.build_id.map(RequestTarget::BuildId)),
            operands: self.requests,
            folders: [self.dsym_hint, self.gsym_file_directory].concat(),
            fetches: self.debuginfod,
            ignores_gsym: self.disable_gsym,
            debug_dirs: self.debug_file_directory,
            default_arch: self.default_arch.and_then(|name| Arch::from_name(name.as_bytes())),
            filter_markup: self.filter_markup.then_some(self.color),
            section: None,
            adjust_vma: self.adjust_vma.unwrap_or(0),
            relative_address: self.relative_address,
            keep_tags: self.no_untag_addresses,
            style: self.output_style.unwrap_or(style),
            functions: self.functions.unwrap_or(functions),
            paths,
            addresses: self.addresses,
            demangle: self.demangle || (is_symbolizer && !self.no_demangle),
            inlines: self.inlines || (is_symbolizer && !self.no_inlines),
            pretty: self.pretty_print,
            verbose: self.verbose,
        }
    }
}

/// symbolize, standing in for GNU addr2line
#[derive(Parser)]
#[command(name = "addr2line", version = VERSION, infer_long_args = true)]
#[command(args_override_self = true, disable_version_flag = true)]
struct GnuFlags {
    /// In hex, or SYMBOL+OFFSET; without any, read from standard input
    #[arg(value_name = "ADDRESS")]
    requests: Vec<OsString>,
    /// The file that the addresses are in
    #[arg(short, long, value_name = "FILE", default_value = "a.out")]
    exe: OsString,
    /// Print each address before its answer
    #[arg(short, long)]
    addresses: bool,
    /// Print the names of functions
    #[arg(short, long)]
    functions: bool,
    /// Demangle them; each name shows its own style
    #[arg(short = 'C', long, value_name = "STYLE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "auto", value_parser = ["auto", "gnu-v3", "rust", "none"])]
    demangle: Option<String>,
    /// Print inlined frames
    #[arg(short, long)]
    inlines: bool,
    /// Print each frame on one line
    #[arg(short, long)]
    pretty_print: bool,
    /// Print paths without their folders
    #[arg(short = 's', long)]
    basenames: bool,
    /// Count addresses from the start of this section
    #[arg(short = 'j', long, value_name = "NAME")]
    section: Option<OsString>,
    /// No effect: the demangler always has a limit
    #[arg(short = 'R', long = "recurse-limit")]
    _recurse_limit: bool,
    /// Print the version
    #[arg(short, short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
}

impl GnuFlags {
    fn options(self) -> Options {
        Options {
            tool: Tool::GnuAddr2line,
            target: Some(RequestTarget::Path(self.exe.into_encoded_bytes().into())),
            operands: self.requests,
            section: self.section.map(|name| name.into_encoded_bytes().into()),
            functions: if self.functions { FunctionNames::Linkage } else { FunctionNames::None },
            paths: if self.basenames { Paths::BaseNames } else { Paths::Whole },
            addresses: self.addresses,
            demangle: self.demangle.is_some_and(|style| style != "none"),
            inlines: self.inlines,
            pretty: self.pretty_print,
            ..Options::default()
        }
    }
}

fn number(text: &str) -> Result<u64, ValueError> {
    c_number(text.as_bytes()).ok_or(ValueError::NoNumber)
}

fn build_id(text: &str) -> Result<BuildId, ValueError> {
    BuildId::from_hex(text.as_bytes()).ok_or(ValueError::NoBuildId)
}
