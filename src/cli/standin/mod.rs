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
mod text;
mod tool;

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter};
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use clap::{ColorChoice, Parser};

use self::options::Options;
use self::server::Server;
use self::tool::Tool;
use crate::cli;
use crate::model::error::Error;
use crate::model::message::Messages;

const BUFFER_BYTES: usize = 256 << 10;

/// `None` if the program's name is no other tool's.
pub fn run(arguments: &[OsString]) -> Option<ExitCode> {
    let (program, arguments) = arguments.split_first()?;
    let tool = Tool::named(program)?;
    let options = match flags::parse(tool, arguments) {
        Ok(options) => options,
        Err(error) => {
            let _nowhere_left_to_report = error.print();
            return Some(u8::from(error.use_stderr()).into());
        }
    };
    let outcome = match options.filter_markup {
        Some(color) => filter_markup(&options, color),
        None => serve(&options),
    };
    Some(match outcome {
        Ok(true) | Err(Error::ClosedOutput) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            Messages::default().about(tool.name(), error);
            ExitCode::FAILURE
        }
    })
}

fn serve(options: &Options) -> Result<bool, Error> {
    // The system takes back a process's memory faster than it could be freed piece by piece.
    let session = ManuallyDrop::new(Server::new(options, Messages::default())?);
    let input = BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock());
    session.serve(input, BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock()))
}

fn filter_markup(options: &Options, color: ColorChoice) -> Result<bool, Error> {
    let flags = cli::Flags { color, ..cli::Flags::parse_from(["symbolize"]) };
    let mut config = cli::config(flags)?;
    config.settings.search = options.search.clone();
    crate::cli::run::run(&config)
}

/// Answers `input` as the tool that `arguments` start with. `None` if they are refused.
#[cfg(any(test, feature = "fuzzing"))]
pub fn replies(arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let arguments: Vec<OsString> = arguments.iter().map(Into::into).collect();
    let (program, arguments) = arguments.split_first()?;
    let options = flags::parse(Tool::named(program)?, arguments).ok()?;
    let mut output = Vec::new();
    Server::new(&options, Messages::new(true, false)).ok()?.serve(input, &mut output).ok()?;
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
