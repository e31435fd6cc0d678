//! The stacks of runtimes that name every frame themselves. They are read only to find the frame to blame.

use super::place::file_and_line;
use super::signal::is_only_prefix;
use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{FrameFormat, FrameMatch, symbolized};
use crate::model::frame::{Frame, FrameState};
use crate::model::source::Location;

static DOT_NET: FrameFormat = FrameFormat::appending("dotnet");
static JULIA: FrameFormat = FrameFormat::appending("julia");
static PASCAL: FrameFormat = FrameFormat::appending("pascal");

#[derive(Clone, Copy)]
pub enum Rows {
    DotNet,
    Julia,
    Pascal,
}

/// Where a frame starts in its line, its function, and its place.
type NamedRow<'a> = (usize, &'a [u8], Option<Location>);

impl Rows {
    pub fn read(self, line: &[u8]) -> Option<FrameMatch> {
        let ((start, function, location), format) = match self {
            Self::DotNet => (dot_net(line)?, &DOT_NET),
            Self::Julia => (julia(line)?, &JULIA),
            Self::Pascal => (pascal(line)?, &PASCAL),
        };
        let frame = Frame { state: FrameState::Symbolized, ..Frame::default() };
        let frame = frame.symbolized_as(symbolized::frame(function, location));
        Some(FrameMatch::new(frame, format, start, line.len()..line.len()))
    }
}

/// `   at Shop.Main(String[] words) in /src/Shop.cs:line 10`, or Mono's
/// `  at Shop.Main (System.String[] words) [0x00076] in /src/Shop.cs:10`
fn dot_net(line: &[u8]) -> Option<NamedRow<'_>> {
    let (prefix, text) = line.around("  at ").filter(|(it, _)| is_only_prefix(it))?;
    let (function, rest) = text.around("(")?;
    let location = rest.around(" in ").and_then(|(_, at)| {
        let (file, number) = split_number(at, ":line ", 10).or(split_number(at, ":", 10))?;
        file_and_line(file, number).filter(|it| it.line > 0)
    });
    Some((prefix.len() + "  ".len(), function.trim_ascii_end(), location))
}

/// `price at /src/shop.jl:2`, which ` [inlined]` may follow.
fn julia(line: &[u8]) -> Option<NamedRow<'_>> {
    let (head, at) = line.strip_suffix(b" [inlined]").unwrap_or(line).around_last(" at ")?;
    let (file, number) = split_number(at, ":", 10)?;
    let start = Cursor::new(head, head.len()).back_over(|byte| byte != b' ').at;
    is_only_prefix(&head[..start]).then(|| (start, &head[start..], file_and_line(file, number)))
}

/// `  $00000000004010A5  PRICE,  line 8 of shop.pas`. A row without a line is left to the guesser.
fn pascal(line: &[u8]) -> Option<NamedRow<'_>> {
    let mut cursor = Cursor::after(line, "  $")?;
    let start = cursor.at - "$".len();
    cursor.hex()?;
    cursor.blanks();
    let function = cursor.until(",  line ")?;
    let number = cursor.decimal()?;
    cursor.expect(" of ")?;
    Some((start, function, file_and_line(cursor.rest(), number)))
}
