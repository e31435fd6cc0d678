//! Lists the distinct crashes in a folder of logs, and fails if a baseline does not know them all.
//!
//! ```sh
//! build=testdata/sanitizers/gcc
//! cargo run --no-default-features --example triage -- $build $build [BASELINE]
//! ```

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitCode;

use trace_symbolizer::{Baseline, Crash, Signature, Symbolizer};

/// The crashes that have one signature.
struct Bug {
    first: Crash,
    /// The log of each.
    logs: Vec<PathBuf>,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (build, logs, baseline) = match &arguments[..] {
        [build, logs] => (build, logs, Baseline::default()),
        [build, logs, baseline] => (build, logs, fs::read_to_string(baseline)?.parse()?),
        _ => return Err("usage: triage BUILD LOGS [BASELINE]".into()),
    };
    let symbolizer = Symbolizer::builder().search_dir(build).build()?;

    let mut bugs = BTreeMap::<Signature, Bug>::new();
    for entry in fs::read_dir(logs)? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "log") {
            continue;
        }
        for crash in symbolizer.filter().crashes(File::open(&path)?)? {
            let bug =
                bugs.entry(crash.signature()).or_insert(Bug { first: crash, logs: Vec::new() });
            bug.logs.push(path.clone());
        }
    }

    let mut status = ExitCode::SUCCESS;
    for (signature, Bug { first, logs }) in &bugs {
        let is_known = baseline.contains(first);
        if !is_known {
            status = ExitCode::FAILURE;
        }
        let verdict = if is_known { "known" } else { "new" };
        // A log's own text must not reach the terminal as control codes.
        println!("{signature} {verdict}: {}", summary(first).escape_debug());
        for log in logs {
            println!("    {}", log.display());
        }
    }
    Ok(status)
}

fn summary(crash: &Crash) -> String {
    let mut text = crash.kind().to_owned();
    if let Some(frame) = crash.blamed_frame() {
        text += &format!(" in {}", frame.function().unwrap_or("an unknown function"));
        if let (Some(file), Some(line)) = (frame.file(), frame.line()) {
            text += &format!(" at {file}:{line}");
        }
    }
    if let Some(test) = crash.test() {
        text += &format!(", in the test {test}");
    }
    text
}
