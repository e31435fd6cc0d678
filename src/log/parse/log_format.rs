//! What a log format must provide.

use dyn_clone::DynClone;

use super::event::{Event, FrameMatch};

/// Separates the parts of a literal.
pub const GAP: char = '…';

/// Reads one producer's lines. It matches text, and leaves the arithmetic on addresses to the engine.
///
/// Each log gets formats of its own, so one may remember what it has read. It derives `Clone`
/// because a line that may be a frame with other text after it is tried, without that text, on a copy.
pub trait LogFormat: DynClone {
    /// The prefilter's literals. `read` must neither add an event nor remember anything for a line
    /// that holds none of them, unless the format [`expects_more`](Self::expects_more).
    ///
    /// A literal may have several parts, as in `#… pc `, and a line must then hold each of them
    /// somewhere. One costs next to nothing if a part holds `0x` or has seven bytes or more.
    fn literals(&self) -> Vec<&'static str>;

    /// Whether to be shown every line for now, because a report goes on in lines that have no
    /// literal. A [`Countdown`] keeps that from lasting for the rest of the log.
    fn expects_more(&self) -> bool {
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

/// Where a line is in a report that is written in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonReport {
    Starts,
    GoesOn,
}

/// Counts the lines for which a format goes on expecting more of a report.
#[derive(Clone, Default)]
pub struct Countdown(u8);

impl Countdown {
    const LINES: u8 = 64;

    pub fn start(&mut self) {
        self.0 = Self::LINES;
    }

    pub fn is_running(&self) -> bool {
        self.0 > 0
    }

    /// Counts the line that is about to be read, and says whether it is still in time.
    pub fn tick(&mut self) -> bool {
        let is_in_time = self.is_running();
        self.0 = self.0.saturating_sub(1);
        is_in_time
    }
}
