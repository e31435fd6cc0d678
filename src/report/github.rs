//! `--format github`: one workflow command for each distinct crash.

use std::io::{self, Write};

use super::crash_list::{Report, caption, headline};
use crate::crash::Stack;
use crate::util::text::without_commands;

const FRAMES: usize = 10;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for group in &report.groups {
        let crash = &group.first;
        let mut properties = Vec::new();
        if let (Some(location), _) = crash.culprit() {
            properties.push(format!("file={}", property(&report.relative(&location.file.path))));
            let numbers = [("line", location.line), ("col", location.column)];
            let known = numbers.into_iter().take_while(|(_, number)| *number > 0);
            properties.extend(known.map(|(name, number)| format!("{name}={number}")));
        }
        properties.push(format!("title={}", property(&caption(group))));
        let mut lines = vec![headline(group)];
        let frames = report.frames(crash.fault().map_or(&[], Stack::around_in_app_frames));
        lines.extend(frames.iter().take(FRAMES).map(|(_, frame)| format!("  {frame}")));
        lines.push(format!("{} (signature {})", report.frequency(group), group.signature));
        writeln!(out, "::error {}::{}", properties.join(","), data(&lines.join("\n")))?;
    }
    Ok(())
}

fn data(text: &str) -> String {
    without_commands(text).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
