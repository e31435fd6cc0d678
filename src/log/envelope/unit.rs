//! What is read in one go. That is one line of the log, except in two kinds of envelope.

use std::ops::Range;

use crate::log::parse::line::Line;

pub enum LogUnit {
    Line,
    /// An entry of journald's export format, with its length.
    Entry(usize),
    /// The records over which a container's runtime has split a line, with any that came between them.
    Split(SplitLines),
    /// Bytes that are copied unread. Not all of them need have arrived.
    Opaque {
        length: u64,
        /// They are a program's text, and only too long.
        is_overlong: bool,
    },
    /// More of the log is needed to tell.
    Incomplete,
}

#[derive(Default)]
pub struct SplitLines {
    pub length: usize,
    /// The records of each line, in the order in which the lines end.
    pub lines: Vec<Vec<LinePart>>,
    /// A line is left out, since it is too long.
    pub has_overlong: bool,
}

/// A record that holds a line or a part of one. Its places count from the unit's start.
pub struct LinePart {
    /// Without its ending.
    pub record: Range<usize>,
    pub text: Range<usize>,
    pub is_stderr: bool,
    pub ends_line: bool,
    /// Where the `P` or `F` is, in a record of CRI.
    pub tag: Option<usize>,
}

impl LogUnit {
    /// The line feeds of an entry all belong to its fields, and a carriage return to a value.
    pub fn split_ending<'a>(&self, whole: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        if matches!(self, Self::Entry(_)) { (whole, b"\n") } else { Line::split_ending(whole) }
    }

    /// `None` for a line, whose end the caller finds.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Entry(length) | Self::Split(SplitLines { length, .. }) => Some(*length),
            Self::Line | Self::Opaque { .. } | Self::Incomplete => None,
        }
    }
}
