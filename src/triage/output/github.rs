//! `--format github`: one workflow command for each distinct crash.

use std::io::{self, Write};

use super::crash_list::{CrashList, SETBACKS, caption, headline};
use crate::triage::Stack;
use crate::util::text::without_commands;

const FRAMES: usize = 10;
const LOGS: usize = 10;

pub fn write(report: &CrashList<'_>, out: &mut dyn Write) -> io::Result<()> {
    for row in &report.rows {
        let (group, crash) = (row.group, &row.group.first);
        let mut properties = Vec::new();
        if let Some(location) = crash.culprit().place {
            properties.push(format!("file={}", property(&report.relative(&location.file.path))));
            let numbers = [("line", location.line), ("col", location.column)];
            let known = numbers.into_iter().take_while(|(_, number)| *number > 0);
            properties.extend(known.map(|(name, number)| format!("{name}={number}")));
        }
        let state = report.state(row).map(|it| format!("{it}: ")).unwrap_or_default();
        properties.push(format!("title={}", property(&(state + &caption(group)))));
        let mut lines = vec![headline(group)];
        let frames = report.frames(crash.fault().map_or(&[], Stack::around_in_app_frames));
        lines.extend(frames.iter().take(FRAMES).map(|(_, frame)| format!("  {frame}")));
        lines.push(format!("{} (signature {})", report.frequency(row), group.signature));
        lines.extend(report.several_logs(row, LOGS).map(|logs| format!("Logs: {logs}")));
        let level = if row.is_new { "error" } else { "warning" };
        writeln!(out, "::{level} {}::{}", properties.join(","), data(&lines.join("\n")))?;
    }
    for setback in report.setbacks() {
        writeln!(out, "::error title={SETBACKS}::{}", data(&setback))?;
    }
    report.absent().iter().try_for_each(|entry| {
        writeln!(out, "::notice title=In the baseline%2C but not seen::{}", data(entry))
    })
}

fn data(text: &str) -> String {
    without_commands(text).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
