//! `--format markdown`: a job summary. Text from a log appears only as code.

use std::io::{self, Write};

use super::crash_list::{Bug, CrashList, caption, headline};
use crate::util::text::{counted, without_commands};

/// GitHub drops a step's summary of over 1 MiB. This leaves room for the titles, for the words on
/// what is left out, and for some text of the step's own.
const BYTES: usize = 1000 << 10;
/// The most that the table may take of that, and each of the two lists after it.
const TABLE_BYTES: usize = 600 << 10;
const LIST_BYTES: usize = 50 << 10;
const DETAILED_CRASHES: usize = 50;
const FRAMES: usize = 16;
const LOGS_IN_TABLE: usize = 3;
const LOGS: usize = 50;

pub fn write(report: &CrashList<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut text = format!("## {}\n", report.title());
    if !report.rows.is_empty() {
        text += &table(report);
    }
    if let Some(overflow) = report.overflow() {
        text += &format!("\n{overflow}.\n");
    }
    for (title, items) in report.notes() {
        let lines = fitting(items.iter().map(|item| format!("- {}\n", code(item))), LIST_BYTES);
        text += &format!("\n{title}:\n\n{}", lines.concat());
        if lines.len() < items.len() {
            text +=
                &format!("- and {} more, which there is no room for\n", items.len() - lines.len());
        }
    }
    let room = BYTES.saturating_sub(text.len());
    let (sections, left_out) = chosen(report, DETAILED_CRASHES, room, |row| details(report, row));
    text += &sections;
    if left_out > 0 {
        let bugs = counted(left_out, "more bug");
        text += &format!("\nThe stacks of {bugs} are left out. `--format html` has them all.\n");
    }
    out.write_all(text.as_bytes())
}

/// The first of `texts` that take no more than `room` together.
fn fitting(texts: impl Iterator<Item = String>, room: usize) -> Vec<String> {
    let mut length = 0;
    let fits = |text: &String| {
        length += text.len();
        length <= room
    };
    texts.take_while(fits).collect()
}

/// The texts of at most `most` bugs in `room`, and how many are left out. New bugs have the first claim.
fn chosen(
    report: &CrashList<'_>,
    most: usize,
    room: usize,
    text: impl Fn(&Bug<'_>) -> String,
) -> (String, u64) {
    let mut places: Vec<usize> = (0..report.rows.len()).collect();
    places.sort_by_key(|&place| !report.rows[place].is_new);
    let texts = fitting(places.iter().take(most).map(|&place| text(&report.rows[place])), room);
    let left_out = (places.len() - texts.len()) as u64;
    let mut texts: Vec<(usize, String)> = places.into_iter().zip(texts).collect();
    texts.sort();
    (texts.into_iter().map(|(_, text)| text).collect(), left_out)
}

fn table(report: &CrashList<'_>) -> String {
    let has_tests = report.rows.iter().any(|row| row.tests().is_some());
    let has_logs = report.rows.iter().any(|row| row.logs.len() > 1);
    let more = [("Tests", has_tests), ("Logs", has_logs), ("Baseline", report.baseline.is_some())];
    let more = more.into_iter().filter(|(_, is_shown)| *is_shown);
    let (titles, rules): (String, String) =
        more.map(|(title, _)| (format!(" {title} |"), "---|")).unzip();
    let line = |row: &Bug<'_>| {
        let group = row.group;
        let source = group.first.culprit().place.map(|location| report.place(location));
        let mut cells = vec![
            cell(&caption(group)),
            cell(&source.unwrap_or_default()),
            cell(&report.first_seen(group)),
            cell(&group.signature.to_string()),
        ];
        if has_tests {
            cells.push(cell(&row.tests().unwrap_or_default()));
        }
        if has_logs {
            cells.push(cell(&report.logs(row, LOGS_IN_TABLE).join(", ")));
        }
        cells.extend(report.state(row).map(String::from));
        format!("| {} | {} |\n", row.count, cells.join(" | "))
    };
    let (lines, left_out) = chosen(report, usize::MAX, TABLE_BYTES, line);
    let mut table = format!(
        "\n| Count | Crash | Source | First seen | Signature |{titles}\n|--:|---|---|---|---|{rules}\n{lines}"
    );
    if left_out > 0 {
        let bugs = counted(left_out, "more bug");
        table +=
            &format!("\nThe table leaves out {bugs}, to stay under GitHub's limit of 1 MiB.\n");
    }
    table
}

fn details(report: &CrashList<'_>, row: &Bug<'_>) -> String {
    // No line may start with the log's own text: `::` there is a command, if this is printed.
    let mut text = format!("> {}\n", headline(row.group));
    for stack in &row.group.first.stacks {
        text += &format!("\n{}:\n", stack.role.name());
        for (index, frame) in report.frames(&stack.frames).iter().take(FRAMES) {
            text += &format!("{index:>4}. {frame}\n");
        }
    }
    if row.logs.len() > LOGS_IN_TABLE {
        text += "\nlogs:\n";
        text.extend(report.logs(row, LOGS).iter().map(|log| format!("    - {log}\n")));
    }
    let title = code(&caption(row.group));
    let fence = fence(&text, 3);
    format!("\n### {title}\n\n{fence}text\n{}{fence}\n", without_commands(&text))
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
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
