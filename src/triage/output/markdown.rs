//! `--format markdown`: a job summary. Text from a log appears only as code.

use std::io::{self, Write};

use super::crash_list::{CrashList, caption, headline};
use crate::triage::Group;
use crate::util::text::without_commands;

/// GitHub drops a summary of over 1 MiB, so only the first crashes get their stacks.
const DETAILED_CRASHES: usize = 50;
const FRAMES: usize = 16;

pub fn write(report: &CrashList<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## {}", report.title())?;
    let has_tests = report.rows.iter().any(|row| row.tests().is_some());
    let more = [("Tests", has_tests), ("Baseline", report.baseline.is_some())]
        .into_iter()
        .filter(|(_, is_shown)| *is_shown);
    if !report.rows.is_empty() {
        let (titles, rules): (String, String) =
            more.map(|(title, _)| (format!(" {title} |"), "---|")).unzip();
        writeln!(out, "\n| Count | Crash | Source | First seen | Signature |{titles}")?;
        writeln!(out, "|--:|---|---|---|---|{rules}")?;
    }
    for row in &report.rows {
        let group = row.group;
        let source = group.first.culprit().0.map(|location| report.place(location));
        let cells = [
            caption(group),
            source.unwrap_or_default(),
            report.first_seen(group),
            group.signature.to_string(),
        ];
        let cells = cells.into_iter().chain(has_tests.then(|| row.tests().unwrap_or_default()));
        let cells: Vec<String> =
            cells.map(|text| cell(&text)).chain(report.state(row).map(Into::into)).collect();
        writeln!(out, "| {} | {} |", row.count, cells.join(" | "))?;
    }
    if let Some(overflow) = report.overflow() {
        writeln!(out, "\n{overflow}.")?;
    }
    for (entry, index) in report.absent().iter().zip(0..) {
        let title = if index == 0 { "\nIn the baseline, but not seen:\n\n" } else { "" };
        writeln!(out, "{title}- {}", code(entry))?;
    }
    report.rows.iter().take(DETAILED_CRASHES).try_for_each(|row| details(report, row.group, out))
}

fn details(report: &CrashList<'_>, group: &Group, out: &mut dyn Write) -> io::Result<()> {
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
