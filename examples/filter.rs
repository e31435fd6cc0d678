//! Symbolizes the log on standard input with the binaries in a folder, and counts why frames
//! were not symbolized.
//!
//! ```sh
//! build=testdata/matrix/gcc-O2-pie
//! cargo run --no-default-features --example filter -- $build <$build/iree-2026.log
//! ```

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, io};

use trace_symbolizer::{Answer, Diagnostic, Symbolizer};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::args_os().nth(1).ok_or("usage: filter FOLDER <LOG")?;
    let symbolizer = Symbolizer::builder()
        .search_dir(folder)
        .on_diagnostic(|diagnostic| {
            if let Diagnostic::Warning(message) = diagnostic {
                eprintln!("warning: {}", message.escape_debug());
            }
        })
        .build()?;
    let mut reasons = BTreeMap::<&str, u32>::new();
    let output = io::BufWriter::new(io::stdout().lock());
    symbolizer.filter().run_with(io::stdin().lock(), output, |_frames, answers| {
        for reason in answers.iter().filter_map(Answer::reason) {
            *reasons.entry(reason.name()).or_default() += 1;
        }
    })?;
    for (reason, frames) in reasons {
        eprintln!("{reason}: {frames}");
    }
    Ok(())
}
