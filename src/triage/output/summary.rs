//! `--summary`: the distinct crashes, for people.

use std::io::{self, Write};

use super::crash_list::{CrashList, caption};
use crate::log::edit::color::{FUNCTION, PLACE, RESET};
use crate::util::text::{counted, without_commands};

const LOGS: usize = 5;

pub fn write(report: &CrashList<'_>, color: bool, out: &mut dyn Write) -> io::Result<()> {
    let paint = |code: &str, text: String| {
        let text = without_commands(&text);
        if color { format!("{code}{text}{RESET}") } else { text }
    };
    writeln!(out, "{}", report.title())?;
    for row in &report.rows {
        let group = row.group;
        let state = report.state(row).map(|it| format!("{it}: ")).unwrap_or_default();
        writeln!(out, "\n{:>6}  {state}{}", row.count, paint(FUNCTION, caption(group)))?;
        if let Some(location) = group.first.culprit().place {
            writeln!(out, "        source     {}", paint(PLACE, report.place(location)))?;
        }
        if let Some(tests) = row.tests() {
            writeln!(out, "        tests      {}", without_commands(&tests))?;
        }
        writeln!(out, "        first      {}", without_commands(&report.first_seen(group)))?;
        if let Some(logs) = report.several_logs(row, LOGS) {
            writeln!(out, "        logs       {}", without_commands(&logs))?;
        }
        let others = match row.signatures.len() as u64 - 1 {
            0 => String::new(),
            count => format!(" and {}", counted(count, "other")),
        };
        writeln!(out, "        signature  {}{others}", group.signature)?;
    }
    for (title, items) in report.notes() {
        writeln!(out, "\n{title}:")?;
        items.iter().try_for_each(|item| writeln!(out, "      - {}", without_commands(item)))?;
    }
    Ok(())
}
