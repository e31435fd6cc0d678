//! `--format markdown`: a job summary. Text from a log appears only as code.

use std::io::{self, Write};

use super::crash_list::{Report, caption, headline};
use crate::crash::Group;
use crate::util::text::without_commands;

/// GitHub drops a summary of over 1 MiB, so only the first crashes get their stacks.
const DETAILED_CRASHES: usize = 50;
const FRAMES: usize = 16;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## {}", report.title())?;
    if !report.groups.is_empty() {
        writeln!(out, "\n| Count | Crash | Source | First seen | Signature |")?;
        writeln!(out, "|--:|---|---|---|---|")?;
    }
    for group in &report.groups {
        let source = group.first.culprit().0.map(|location| report.place(location));
        let cells = [caption(group), source.unwrap_or_default(), report.first_seen(group)];
        let cells = cells.map(|text| cell(&text)).join(" | ");
        writeln!(out, "| {} | {cells} | `{}` |", group.count, group.signature)?;
    }
    if let Some(overflow) = report.overflow() {
        writeln!(out, "\n{overflow}.")?;
    }
    report.groups.iter().take(DETAILED_CRASHES).try_for_each(|group| details(report, group, out))
}

fn details(report: &Report<'_>, group: &Group, out: &mut dyn Write) -> io::Result<()> {
    // No line may start with the log's own text: `::` there is a command, if this is printed.
    let mut text = format!("> {}\n", headline(group));
    for stack in &group.first.stacks {
        text += &format!("\n{}:\n", stack.role.name());
        for (index, frame) in report.frames(&stack.frames).iter().take(FRAMES) {
            text += &format!("{index:>4}. {frame}\n");
        }
    }
    let fence = fence(&text, 3);
    writeln!(out, "\n### {}\n", code(&caption(group)))?;
    writeln!(out, "{fence}text\n{}{fence}", without_commands(&text))
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", without_commands(text))
}

/// A bar ends a cell even inside code, and a backslash before it would undo its escape.
fn cell(text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        code(&text.replace(r"\|", r"\ |").replace('|', r"\|"))
    }
}
