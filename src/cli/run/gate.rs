//! The exit status that `--fail-on` asks for, and the baseline that `--update-baseline` does.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::session::Findings;
use crate::cli::config::{Config, FailOn};
use crate::cli::failure::Failure;
use crate::util::limits;
use crate::util::text::counted;

/// Whether no condition holds. `is_told` says that a summary has listed the causes already.
pub fn passes(config: &Config, findings: &Findings, is_told: bool) -> bool {
    let crashes = &findings.crashes;
    let is_empty = !findings.has_text;
    if config.fail_on.contains(&FailOn::New) {
        if !is_told {
            let added = findings.baseline.added().map(|it| format!("not in the baseline: {it}"));
            let setbacks = crashes.setbacks.iter().map(|(_, log, it)| format!("{log}: {it}"));
            for cause in added.chain(setbacks).take(limits::MESSAGES) {
                config.messages.say(cause);
            }
        }
        if is_empty {
            config.messages.say("the log is empty, so nothing shows that the tests ran");
        }
    }
    let holds = |condition: &FailOn| match condition {
        FailOn::Unresolved => findings.unresolved.has_unresolved,
        FailOn::Crash => crashes.total > 0,
        FailOn::New => crashes.new > 0 || !crashes.setbacks.is_empty() || is_empty,
    };
    !config.fail_on.iter().any(holds)
}

pub fn update_baseline(path: &Path, config: &Config, findings: &Findings) -> Result<(), Failure> {
    let baseline = &findings.baseline;
    let name = path.display();
    if config.prunes_baseline && (findings.has_failed || !findings.has_text) {
        return Err(Failure::Message(format!(
            "{name} is left as it was, since a log is empty or was not read and may lack known crashes"
        )));
    }
    let mut text = Vec::new();
    baseline
        .write(config.prunes_baseline, &mut text)
        .and_then(|()| replace(path, &text))
        .map_err(|error| Failure::writing(&name, &error))?;
    let pruned = if config.prunes_baseline { baseline.absent().count() } else { 0 };
    let added = counted(baseline.added().count() as u64, "line");
    config.messages.say(format!("{name}: {added} added, {pruned} removed"));
    Ok(())
}

/// The file is never seen half written, and a symbolic link to it stays.
fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    let Ok(target) = path.canonicalize() else { return fs::write(path, text) };
    if fs::read(&target)? == text {
        return Ok(());
    }
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut new = tempfile::Builder::new().prefix(".symbolize-").tempfile_in(folder)?;
    new.write_all(text)?;
    new.as_file().set_permissions(target.metadata()?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&target)?;
    Ok(())
}
