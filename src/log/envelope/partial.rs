//! The lines that a container's runtime has split over several records.
//!
//! Docker splits a line after 16 KiB, and only the last of its records ends in `\n`. In Kubernetes'
//! CRI format, that one has the tag `F` and the others `P`. CRI-O and Podman split a line wherever
//! a read of theirs has ended.
//!
//! ```text
//! 2026-01-31T23:59:59.1Z stderr P     #1 0x55d1b39c9169  (/ci/a
//! 2026-01-31T23:59:59.2Z stderr F pp+0x1169)
//! ```
//!
//! The records are joined into the one that the runtime would have written for the whole line, and
//! that is read like any other.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::piece::{Piece, Seams};
use super::quoting::Quoting;
use super::scope::Label;
use super::unit::{LinePart, LogUnit, SplitLines};
use crate::log::parse::json::string_end;
use crate::log::parse::line::Line;
use crate::util::limits;
use crate::util::upcoming::Upcoming;

/// The ends of `stdout P ` and `stderr P `. More of them would resemble every other record too.
pub const SIGNS: [&str; 2] = ["t P ", "r P "];

const DOCKER_START: &[u8] = br#"{"log":""#;
const DOCKER_STREAM: &[u8] = br#"","stream":""#;
const DOCKER_PART_BYTES: usize = 16 << 10;
const STREAM_BYTES: usize = "stdout".len();
/// The longest time that RFC 3339 has with nanoseconds.
const TIME_BYTES: usize = 35;

/// Reads the record that lies at a range of a text.
type PartReader = fn(&[u8], Range<usize>) -> Option<LinePart>;

fn is_stderr(stream: &[u8]) -> Option<bool> {
    match stream.get(..STREAM_BYTES)? {
        b"stdout" => Some(false),
        b"stderr" => Some(true),
        _ => None,
    }
}

fn cri_part(text: &[u8], record: Range<usize>) -> Option<LinePart> {
    let line = &text[record.clone()];
    if line.get(4) != Some(&b'-') || line.get(10) != Some(&b'T') {
        return None;
    }
    let stream = line[..line.len().min(TIME_BYTES + 1)].find_byte(b' ')? + 1;
    let is_stderr = is_stderr(&line[stream..])?;
    let [b' ', tag @ (b'P' | b'F'), b' ', ..] = line[stream + 6..] else { return None };
    let at = record.start + stream + 7;
    Some(LinePart {
        text: at + 2..record.end,
        record,
        is_stderr,
        ends_line: tag == b'F',
        tag: Some(at),
    })
}

fn docker_part(text: &[u8], record: Range<usize>) -> Option<LinePart> {
    let line = Some(&text[record.clone()])
        .filter(|it| it.starts_with(DOCKER_START) && it.ends_with(b"}"))?;
    let end = string_end(line, DOCKER_START.len())?;
    let is_stderr = is_stderr(line[end..].strip_prefix(DOCKER_STREAM)?)?;
    let text = record.start + DOCKER_START.len()..record.start + end;
    Some(LinePart {
        text,
        record,
        is_stderr,
        ends_line: ends_in_line_feed(&line[..end]),
        tag: None,
    })
}

/// The text of one of Docker's records, and whether it is standard error's. `None` unless it is a
/// whole line without escapes, and the record has only the usual fields.
pub fn docker_bare_line(record: &[u8]) -> Option<(&[u8], bool)> {
    let (text, rest) = record.strip_prefix(DOCKER_START).and_then(split_at_escape)?;
    let stream = rest.strip_prefix(br"\n")?.strip_prefix(DOCKER_STREAM)?;
    let (_time, end) =
        stream.get(STREAM_BYTES..)?.strip_prefix(br#"","time":""#).and_then(split_at_escape)?;
    (end == br#""}"#).then_some((text, is_stderr(stream)?))
}

/// The piece of such a record, made without cutting that into fields. Most of Docker's are that plain.
pub fn docker_bare_piece(record: &[u8], (text, is_stderr): (&[u8], bool)) -> Piece {
    static LABELS: LazyLock<[Arc<[Label]>; 2]> = LazyLock::new(|| {
        [b"stdout", b"stderr"].map(|stream| Arc::from([Label::new((b"stream", 0), stream, false)]))
    });
    let end = DOCKER_START.len() + text.len();
    Piece {
        labels: Arc::clone(&LABELS[usize::from(is_stderr)]),
        depth: 1,
        quoting: Quoting::Backslash,
        separator: [&record[end..], b"\n", DOCKER_START].concat(),
        ..Piece::new(text.into(), (DOCKER_START.len() as u32..end as u32 + 1).collect())
    }
}

/// Splits the inside of a JSON string where it ends, or at its first escape.
fn split_at_escape(string: &[u8]) -> Option<(&[u8], &[u8])> {
    Some(string.split_at(memchr::memchr2(b'"', b'\\', string)?))
}

/// For the inside of a JSON string.
fn ends_in_line_feed(string: &[u8]) -> bool {
    let backslashes = |rest: &[u8]| rest.iter().rev().take_while(|&&byte| byte == b'\\').count();
    string.strip_suffix(b"n").is_some_and(|rest| backslashes(rest) % 2 == 1)
}

/// Whether `text` is the start of Docker's log. `None` if more of it is needed to tell.
///
/// Log shippers write the same fields without any `\n`, and their lines must not be joined.
pub fn starts_docker_log(text: &[u8], line: usize, upcoming: Upcoming) -> Option<bool> {
    let record = Line::split_ending(&text[..line]).0;
    let Some(first) = docker_part(text, 0..record.len()) else {
        // `tail -c` leaves the end of a record.
        return Some(!record.starts_with(b"{") && record.ends_with(br#"Z"}"#));
    };
    if first.text.len() >= DOCKER_PART_BYTES {
        return Some(true);
    }
    let mut records = 0;
    for whole in text.lines_with_terminator().take(limits::INTERRUPTIONS) {
        match docker_part(whole, 0..Line::split_ending(whole).0.len()) {
            Some(part) if part.ends_line => return Some(true),
            Some(_) => records += 1,
            None if whole.ends_with(b"\n") => return Some(false),
            None => {}
        }
    }
    let may_wait = upcoming == Upcoming::More && text.len() < limits::LINE_BYTES;
    (records == limits::INTERRUPTIONS || !may_wait).then_some(false)
}

/// The length of the text before the first of Docker's records that may not end its line.
pub fn docker_whole_records(text: &[u8]) -> usize {
    static STREAM: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(DOCKER_STREAM));
    let mut ends = STREAM.find_iter(text);
    ends.find(|&end| !ends_in_line_feed(&text[..end])).unwrap_or(text.len())
}

/// `text` starts with a line of `line` bytes.
pub fn unit(text: &[u8], line: usize, is_docker: bool, upcoming: Upcoming) -> LogUnit {
    let read: PartReader = if is_docker { docker_part } else { cri_part };
    match read(text, 0..Line::split_ending(&text[..line]).0.len()) {
        Some(first) if !first.ends_line => gather(text, read, upcoming),
        _ => LogUnit::Line,
    }
}

/// Takes records until neither stream is in the middle of a line.
///
/// Half an address would be another address, so a line whose end is not found is left out. Only the
/// end of the log ends a line too.
fn gather(text: &[u8], read: PartReader, upcoming: Upcoming) -> LogUnit {
    let mut split = SplitLines::default();
    // For each stream, its open line and the other's records since that last grew.
    let mut open: [(Vec<LinePart>, usize); 2] = Default::default();
    for whole in text.lines_with_terminator() {
        let (start, length) = (split.length, Line::split_ending(whole).0.len());
        if start + whole.len() > limits::LINE_BYTES {
            return LogUnit::Split(SplitLines { has_overlong: true, ..split });
        }
        if !whole.ends_with(b"\n") && upcoming != Upcoming::End {
            break;
        }
        let Some(part) = read(text, start..start + length) else { return LogUnit::Split(split) };
        split.length += whole.len();
        let [stdout, stderr] = &mut open;
        let (own, other) = if part.is_stderr { (stderr, stdout) } else { (stdout, stderr) };
        let ends_line = part.ends_line;
        own.0.push(part);
        (own.1, other.1) = (0, other.1 + 1);
        if ends_line {
            split.lines.push(std::mem::take(&mut own.0));
        }
        // A prompt on one stream must not hold up all that the other says.
        if other.1 >= limits::INTERRUPTIONS {
            other.0.clear();
        }
        if own.0.is_empty() && other.0.is_empty() {
            return LogUnit::Split(split);
        }
    }
    match upcoming {
        Upcoming::End => {
            split.lines.extend(open.map(|it| it.0).into_iter().filter(|it| !it.is_empty()))
        }
        Upcoming::Pause if !split.lines.is_empty() => {}
        Upcoming::Pause | Upcoming::More => return LogUnit::Incomplete,
    }
    LogUnit::Split(split)
}

/// The one record that `parts` stand for. They lie in `unit`.
pub fn joined(unit: &[u8], parts: &[LinePart]) -> Option<Piece> {
    let (first, last) = (parts.first()?, parts.last()?);
    let (mut text, mut sources, mut joints) = (Vec::new(), Vec::new(), Vec::new());
    let mut add = |bytes: &[u8], places: &mut dyn Iterator<Item = usize>| {
        text.extend_from_slice(bytes);
        sources.extend(places.take(bytes.len()).map(|at| at as u32));
        text.len()
    };
    add(&unit[first.record.start..first.text.start], &mut (first.record.start..));
    for part in parts {
        joints.push((add(&unit[part.text.clone()], &mut part.text.clone()), part.text.end));
    }
    joints.pop();
    // The lines that are added have to be whole records, whatever the last one was.
    if !last.ends_line && last.tag.is_none() {
        add(br"\n", &mut std::iter::repeat(last.text.end));
    }
    add(&unit[last.text.end..last.record.end], &mut (last.text.end..));
    sources.push(last.record.end as u32);
    if let Some(tag) = first.tag {
        text[tag - first.record.start] = b'F';
    }
    let seams =
        Seams { joints, open_tag: last.tag.filter(|_| !last.ends_line), is_closed: false.into() };
    Some(Piece { seams: Some(seams.into()), separator: b"\n".into(), ..Piece::new(text, sources) })
}
