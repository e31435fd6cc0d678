//! What a log format must provide.

use dyn_clone::DynClone;

use super::event::{Event, FrameMatch};
use crate::model::distance;

/// Separates the parts of a literal.
pub const GAP: char = '…';

/// Reads one producer's lines. It matches text, and leaves the arithmetic on addresses to the engine.
///
/// Each process gets a copy of its own, so a format may remember what it has read. A line is first
/// tried on a copy, since only the reading shows whose line it is. A new copy is kept only if it
/// adds an event, so a line that is merely to be remembered gets an [`Event::Note`].
pub trait LogFormat: DynClone {
    /// The prefilter's literals. `read` must neither add an event nor remember anything for a line
    /// that holds none of them, unless the format [`expects_more`](Self::expects_more).
    ///
    /// A literal may have several parts, as in `#… pc `, and a line must then hold each of them
    /// somewhere. One costs next to nothing if a part holds `0x` or has seven bytes or more.
    fn literals(&self) -> Vec<&'static str>;

    /// Whether to be shown every line of the process for now, because a report goes on in lines
    /// that have no literal.
    fn expects_more(&self) -> bool {
        false
    }

    /// For how many lines without an event it may expect more.
    fn patience(&self) -> u64 {
        distance::REPORT
    }

    /// Is called when those lines are over. The format then starts afresh, unless it stops
    /// expecting more by itself and returns `true`.
    fn outlasts_report(&mut self) -> bool {
        false
    }

    /// Whether no literal is known for its lines, so that it has to see them all.
    fn reads_every_line(&self) -> bool {
        false
    }

    /// `line` has no colour codes and no trailing blanks. The first format to add an event has
    /// the line, and those after it in the list do not see it.
    fn read(&mut self, line: &[u8], events: &mut Vec<Event>);

    /// Whether the user has asked for this very text to be read, as with a pattern.
    fn is_asked_for(&self, _line: &[u8]) -> bool {
        false
    }

    /// Whether the line is JSON that this format parses itself, and so no envelope. Few formats do.
    fn parses_json(&self, _line: &[u8]) -> Option<JsonReport> {
        None
    }

    /// Reads the line after one of this format's numbered frames. If it is the next frame, it
    /// belongs to this format and no other is asked. Few formats need this.
    fn read_next_frame(&self, _line: &[u8]) -> Option<FrameMatch> {
        None
    }
}

dyn_clone::clone_trait_object!(LogFormat);

/// A bit for each format, by its place in the list.
pub type FormatSet = u128;

/// Where a line is in a report that is written in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonReport {
    Starts,
    GoesOn,
}
