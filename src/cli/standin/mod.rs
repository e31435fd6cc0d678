//! Speaks another tool's flags and protocol when started under its name.

mod arguments;
mod binary;
mod files;
mod flags;
mod json;
mod names;
mod options;
mod reply;
mod request;
mod server;
mod target;
mod text;
mod tool;

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter};
use std::process::ExitCode;

use clap::ColorChoice;

use self::options::Options;
use self::server::Server;
use self::tool::Tool;
use crate::api::Symbolizer;
use crate::cli::config::Config;
use crate::cli::failure::Failure;
use crate::cli::messages::Messages;
use crate::cli::teardown::Teardown;
use crate::cli::validate::wants_color;
use crate::model::diagnostic::Diagnostic;

const BUFFER_BYTES: usize = 256 << 10;

/// `None` if the program's name is no other tool's.
pub fn run(arguments: &[OsString], teardown: Teardown) -> Option<ExitCode> {
    let (program, arguments) = arguments.split_first()?;
    let tool = Tool::named(program)?;
    let options = match flags::parse(tool, arguments) {
        Ok(options) => options,
        Err(error) => {
            let _nowhere_left_to_report = error.print();
            return Some(u8::from(error.use_stderr()).into());
        }
    };
    let outcome = symbolizer(&options, Messages::default()).and_then(|symbolizer| {
        teardown.using(symbolizer, |symbolizer| match options.filter_markup {
            Some(color) => filter_markup(symbolizer, color),
            None => serve(symbolizer, &options),
        })
    });
    Some(match outcome {
        Ok(true) | Err(Failure::ClosedOutput) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            Messages::default().about(tool.name(), error);
            ExitCode::FAILURE
        }
    })
}

fn symbolizer(options: &Options, messages: Messages) -> Result<Symbolizer, Failure> {
    // A caller's terminal is not ours to draw progress on.
    let mut builder = Symbolizer::builder().read_environment().on_diagnostic(move |diagnostic| {
        if let Diagnostic::Warning(message) = diagnostic {
            messages.say(message);
        }
    });
    builder.settings.search.folders.clone_from(&options.folders);
    builder.settings.search.ignores_gsym = options.ignores_gsym;
    builder.fetches = options.fetches;
    for folder in &options.debug_dirs {
        builder = builder.debug_dir(folder);
    }
    Ok(builder.build()?)
}

fn serve(symbolizer: &Symbolizer, options: &Options) -> Result<bool, Failure> {
    let input = BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock());
    let output = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    Server::new(symbolizer, options, Messages::default()).serve(input, output)
}

fn filter_markup(symbolizer: &Symbolizer, color: ColorChoice) -> Result<bool, Failure> {
    let config = Config { color: wants_color(color, true), ..Config::plain(Messages::default()) };
    crate::cli::run::run(symbolizer, &config)
}

/// Answers `input` as the tool that `arguments` start with. `None` if they are refused.
#[cfg(any(test, feature = "fuzzing"))]
pub fn replies(arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let arguments: Vec<OsString> = arguments.iter().map(Into::into).collect();
    let (program, arguments) = arguments.split_first()?;
    let options = flags::parse(Tool::named(program)?, arguments).ok()?;
    let mut output = Vec::new();
    let quiet = Messages::new(true);
    Server::new(&symbolizer(&options, quiet).ok()?, &options, quiet)
        .serve(input, &mut output)
        .ok()?;
    Some(output)
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    #[test]
    fn every_line_of_noise_gets_one_reply() {
        let words =
            ["CODE ", "DATA ", "FRAME ", "FILE:", "BUILDID:", "\"", "'", " ", "\r", "\0", ":", "+"];
        let words = [&words[..], &["0x", "0", "1130", "main", "é", "testdata/traps/cold"]].concat();
        let mut random = fastrand::Rng::with_seed(1);
        let line = |_| (0..random.usize(..8)).map(|_| words[random.usize(..words.len())]).collect();
        let input = (0..5000).map(line).collect::<Vec<String>>().join("\n") + "\n";
        let replies = |arguments| super::replies(arguments, input.as_bytes()).unwrap();

        assert_eq!(replies(&["llvm-symbolizer"]).find_iter("\n\n").count(), 5000);
        assert_eq!(replies(&["llvm-symbolizer", "--output-style=JSON"]).lines().count(), 5000);
        assert_eq!(replies(&["addr2line", "-e", "testdata/traps/cold"]).lines().count(), 5000);
    }
}
