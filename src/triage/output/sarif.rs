//! `--format sarif`: SARIF 2.1.0, with one result for each guilty line of each signature.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::crash_list::{ABSENT, Bug, CrashList, caption_with};
use crate::model::source::Location;
use crate::triage::{Group, Hits, Stack, StackFrame};
use crate::util::text::is_absolute;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Code scanning refuses a large report.
const LOGS: usize = 1000;

pub fn write(report: &CrashList<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut kinds: Vec<&str> = report.groups.iter().map(|group| &*group.first.kind).collect();
    kinds.sort_unstable();
    kinds.dedup();
    let rule = |kind: &&str| json!({"id": kind, "shortDescription": message(kind)});
    let driver = json!({
        "name": "symbolize",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": kinds.iter().map(rule).collect::<Value>(),
    });
    let results: Value = report.groups.iter().map(|group| result(report, group)).collect();
    let mut run = json!({"tool": {"driver": driver}, "results": results});
    // As results, these would become alerts wherever `baselineState` is not understood.
    let note = |entry: &String| json!({"level": "note", "message": message(&format!("{ABSENT}: {entry}"))});
    let error = |setback: &String| json!({"level": "error", "message": message(setback)});
    let notifications = [
        ("toolConfigurationNotifications", report.absent().iter().map(note).collect::<Vec<_>>()),
        ("toolExecutionNotifications", report.setbacks().iter().map(error).collect()),
    ];
    let mut invocation = json!({"executionSuccessful": true});
    for (name, list) in notifications.into_iter().filter(|(_, list)| !list.is_empty()) {
        invocation[name] = list.into();
        run["invocations"] = json!([invocation]);
    }
    let log = json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]});
    writeln!(out, "{}", super::json::inert(serde_json::to_string_pretty(&log)?))
}

fn result(report: &CrashList<'_>, group: &Group) -> Value {
    let crash = &group.first;
    let in_log = Location::new(&group.log, crash.log_line.try_into().unwrap_or(0), 0);
    let culprit = crash.culprit();
    let mut stacks = Vec::new();
    for stack in crash.stacks.iter().map(|one| stack(report, one)) {
        // The schema wants them unique.
        if !stacks.contains(&stack) {
            stacks.push(stack);
        }
    }
    let text = format!(
        "{}\n{}\n{}.",
        caption_with(group, |frame| &frame.label),
        crash.headline,
        report.frequency(&Bug::of(group))
    );
    let mut seen = location(report, Some(&in_log), None);
    seen["message"] = message("first seen here");
    let mut result = json!({
        "ruleId": crash.kind,
        "level": "error",
        "message": message(&text),
        "occurrenceCount": group.count,
        // Code scanning refuses a result without a place, so the log stands in.
        "locations": [location(report, culprit.place.or(Some(&in_log)), culprit.frame)],
        "relatedLocations": [seen],
        "stacks": stacks,
        "fingerprints": {"signature/v1": group.signature.to_string()},
        "partialFingerprints": {"signature/v1": group.signature.to_string()},
    });
    if report.baseline.is_some() {
        result["baselineState"] = json!(if group.is_new { "new" } else { "unchanged" });
    }
    let log = |(log, hits): (&usize, &Hits)| {
        let uri = uri(&report.relative(&report.all.log_names[log]));
        json!({"uri": uri, "line": hits.first_line, "count": hits.count})
    };
    result["properties"] =
        json!({"logs": group.logs.iter().take(LOGS).map(log).collect::<Value>()});
    if !group.tests.is_empty() {
        result["properties"]["tests"] = json!(group.tests);
    }
    result
}

fn stack(report: &CrashList<'_>, stack: &Stack) -> Value {
    let frame = |frame: &StackFrame| {
        let mut object =
            json!({"location": location(report, frame.location.as_ref(), Some(frame))});
        if let Some(module) = &frame.module {
            object["module"] = json!(module);
        }
        object
    };
    let frames: Value = stack.frames.iter().map(frame).collect();
    json!({"message": message(stack.role.name()), "frames": frames})
}

fn location(
    report: &CrashList<'_>,
    source: Option<&Location>,
    frame: Option<&StackFrame>,
) -> Value {
    let mut object = json!({});
    if let Some(source) = source {
        let physical = &mut object["physicalLocation"];
        physical["artifactLocation"] = json!({"uri": uri(&report.relative(&source.file.path))});
        let numbers = [("startLine", source.line), ("startColumn", source.column)];
        for (name, number) in numbers.into_iter().take_while(|(_, number)| *number > 0) {
            physical["region"][name] = json!(number);
        }
    }
    if let Some(frame) = frame {
        object["logicalLocations"] =
            json!([{"fullyQualifiedName": frame.label, "kind": "function"}]);
    }
    object
}

/// In a message, brackets make links and braces stand for arguments.
fn message(text: &str) -> Value {
    let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn uri(path: &str) -> String {
    let is_rooted = is_absolute(path.as_bytes());
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        b':' if is_rooted => ":".into(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let encoded: String = path.bytes().map(encode).collect();
    if is_rooted { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}
