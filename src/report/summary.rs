//! `--summary`: the distinct crashes, for people.

use std::io::{self, Write};

use super::crash_list::{Report, caption};
use crate::filter::color::{FUNCTION, PLACE, RESET};
use crate::util::text::without_commands;

pub fn write(report: &Report<'_>, color: bool, out: &mut dyn Write) -> io::Result<()> {
    let paint = |code: &str, text: String| {
        let text = without_commands(&text);
        if color { format!("{code}{text}{RESET}") } else { text }
    };
    writeln!(out, "{}", report.title())?;
    for group in &report.groups {
        writeln!(out, "\n{:>6}  {}", group.count, paint(FUNCTION, caption(group)))?;
        if let (Some(location), _) = group.first.culprit() {
            writeln!(out, "        source     {}", paint(PLACE, report.place(location)))?;
        }
        writeln!(out, "        first      {}", without_commands(&report.first_seen(group)))?;
        writeln!(out, "        signature  {}", group.signature)?;
    }
    Ok(())
}
