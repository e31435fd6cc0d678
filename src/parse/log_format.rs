//! What a log format must provide.

use super::event::Event;

/// Reads one producer's lines. It matches text and does no arithmetic.
///
/// Each log gets formats of its own, so one may remember what it has read.
pub trait LogFormat {
    /// Every line that means something to it holds one of these. Empty: show it every line.
    fn cues(&self) -> &'static [&'static str];

    /// Far from any event, only lines that hold `0x` or one of these are read at all. One
    /// costs next to nothing if it has seven bytes, and its last seven are rare in ordinary text.
    fn wakers(&self) -> &'static [&'static str] {
        &[]
    }

    /// `line` has no colour codes and no trailing blanks. The first format to add an event
    /// has the line.
    fn read(&mut self, line: &[u8], events: &mut Vec<Event>);
}
