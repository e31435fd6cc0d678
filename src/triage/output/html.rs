//! `--format html`: one page that needs nothing else. Its script only filters, and all text goes through `Text`.

use std::io::{self, Write};

use super::chart::Timeline;
use super::crash_list::{ABSENT, Bug, CrashList, SETBACKS, caption, headline};
use super::escape::Text;
use crate::log::edit::SourceContext;
use crate::model::report::TraceRole;
use crate::triage::crash::Culprit;
use crate::triage::{Stack, StackFrame};
use crate::util::text::counted;

/// How the page starts, by which `--logs` knows that it is no log.
pub const START: &str = "<!doctype html>\n<html lang=\"en\" data-generator=\"symbolize\">";

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const FRAMES: usize = 32;
const LOGS: usize = 100;
/// The frames of a fault that get their source. Any other stack has that of one.
const QUOTED_FRAMES: usize = 2;

pub fn write(
    report: &CrashList<'_>,
    sources: &SourceContext,
    out: &mut dyn Write,
) -> io::Result<()> {
    let title = report.title();
    let folders = Timeline::of(report);
    write!(
        out,
        "{START}<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n<header><h1>{title}</h1><p>In {}.",
        include_str!("html.css"),
        counted(report.all.logs_read, "log"),
    )?;
    if let Some((first, last)) = folders.span() {
        write!(
            out,
            " Each chart goes by folder, from <b>{}</b> to <b>{}</b>.",
            Text(first),
            Text(last)
        )?;
    }
    if let Some(overflow) = report.overflow() {
        write!(out, " {overflow}.")?;
    }
    writeln!(out, "</p>")?;
    if !report.rows.is_empty() {
        let input = r#"<input type="search" aria-label="Filter" placeholder="Filter by function, file, test or log">"#;
        writeln!(out, r#"<div id="filter" hidden>{input} <output></output></div>"#)?;
    }
    writeln!(out, "</header>\n<main>")?;
    list("setbacks", SETBACKS, &report.setbacks(), out)?;
    for (row, number) in report.rows.iter().zip(1..) {
        let open = if report.rows.len() == 1 { " open" } else { "" };
        write!(out, "<details class=\"bug\" id=\"bug-{number}\"{open}>")?;
        summary(report, row, &folders, out)?;
        body(report, row, &folders, sources, out)?;
        writeln!(out, "</details>")?;
    }
    list("absent", ABSENT, &report.absent(), out)?;
    writeln!(out, "</main>\n<script>\n{}</script>\n</html>", include_str!("html.js"))
}

fn list(id: &str, title: &str, items: &[String], out: &mut dyn Write) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    write!(out, "<section id=\"{id}\"><h2>{title}</h2><ul>")?;
    items.iter().try_for_each(|item| write!(out, "<li>{}</li>", Text(item)))?;
    writeln!(out, "</ul></section>")
}

fn summary(
    report: &CrashList<'_>,
    row: &Bug<'_>,
    folders: &Timeline,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "<summary><span class=\"count\">{}</span> ", row.count)?;
    if let Some(state) = report.state(row) {
        write!(out, "<span class=\"state {state}\">{state}</span> ")?;
    }
    let place =
        row.group.first.culprit().place.map(|place| report.place(place)).unwrap_or_default();
    let caption = caption(row.group);
    write!(
        out,
        "<span class=\"what\"><b>{}</b> <code>{}</code></span> ",
        Text(&caption),
        Text(&place)
    )?;
    folders.write_chart(row, out)?;
    writeln!(out, "</summary>")
}

fn body(
    report: &CrashList<'_>,
    row: &Bug<'_>,
    folders: &Timeline,
    sources: &SourceContext,
    out: &mut dyn Write,
) -> io::Result<()> {
    let crash = &row.group.first;
    write!(out, "<div><p class=\"headline\">{}", Text(&headline(row.group)))?;
    if !crash.headline.contains(&crash.message) {
        write!(out, "<br>{}", Text(&crash.message))?;
    }
    writeln!(out, "</p>")?;
    for stack in &crash.stacks {
        write_stack(report, stack, sources, out)?;
    }
    if let Culprit { place: Some(place), frame: None } = crash.culprit() {
        quote(sources.quote(place, true), place.line, out)?;
    }
    write!(out, "<dl>")?;
    if let Some(first) = folders.first_with(row) {
        write!(out, "<dt>Since</dt><dd>{}</dd>", Text(first))?;
    }
    let logs = report.logs(row, LOGS);
    let fields: [(&str, Vec<&str>); 3] = [
        ("Tests", row.tests.iter().copied().collect()),
        ("Logs", logs.iter().map(String::as_str).collect()),
        ("Signatures", row.signatures.iter().map(String::as_str).collect()),
    ];
    for (title, items) in fields.iter().filter(|(_, items)| !items.is_empty()) {
        write!(out, "<dt>{title}</dt><dd>")?;
        items.iter().try_for_each(|item| write!(out, "<code>{}</code> ", Text(item)))?;
        write!(out, "</dd>")?;
    }
    write!(out, "</dl></div>")
}

fn write_stack(
    report: &CrashList<'_>,
    stack: &Stack,
    sources: &SourceContext,
    out: &mut dyn Write,
) -> io::Result<()> {
    let quoted = if stack.role == TraceRole::Fault { QUOTED_FRAMES } else { 1 };
    let in_app = stack.in_app_frames();
    let is_quoted =
        |frame: &StackFrame| in_app.iter().take(quoted).any(|it| std::ptr::eq(*it, frame));
    write!(out, "<h3>{}</h3><ol>", stack.role.name())?;
    let lines = report.frames(&stack.frames);
    for (depth, text) in lines.iter().take(FRAMES) {
        let frame = &stack.frames[*depth];
        let class = if frame.is_in_app { "" } else { " class=\"runtime\"" };
        write!(out, "<li value=\"{depth}\"{class}>{}", Text(text))?;
        if let Some(place) = &frame.location
            && is_quoted(frame)
        {
            quote(sources.quote(place, frame.is_logged), place.line, out)?;
        }
        write!(out, "</li>")?;
    }
    if let Some((depth, _)) = lines.get(FRAMES) {
        write!(
            out,
            "<li value=\"{depth}\" class=\"runtime\">and more frames, which the log has</li>"
        )?;
    }
    writeln!(out, "</ol>")
}

fn quote(lines: Option<Vec<(u32, String)>>, marked: u32, out: &mut dyn Write) -> io::Result<()> {
    let Some(lines) = lines else { return Ok(()) };
    write!(out, "<pre>")?;
    for (number, text) in lines {
        let tag = if number == marked { "mark" } else { "span" };
        write!(out, "<{tag}><i>{number:>5}</i>  {}</{tag}>", Text(&text))?;
    }
    write!(out, "</pre>")
}
