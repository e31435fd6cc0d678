//! A line as it comes to the router.

use crate::log::parse::FormatSet;
use crate::log::text::LinePosition;

/// Gives the formats that have a literal in the line. Most frames are read without asking.
pub type WantedFormats<'a> = &'a mut dyn FnMut() -> FormatSet;

#[derive(Clone, Copy)]
pub struct LogLine<'a> {
    /// Without colour codes.
    pub text: &'a [u8],
    pub position: &'a LinePosition,
    /// What its envelope says of its process.
    pub scope: &'a [u8],
    /// It has a number that could start a trace in an unknown format.
    pub has_number: bool,
    /// The last bytes of the log before it, which may have been skipped. Empty inside an envelope.
    pub above: &'a [u8],
}

/// The same, to be routed later.
#[derive(Clone)]
pub struct KeptLine {
    text: Vec<u8>,
    pub position: LinePosition,
    scope: Vec<u8>,
    has_number: bool,
    above: Vec<u8>,
    pub candidates: FormatSet,
}

impl KeptLine {
    pub fn new(line: LogLine<'_>, candidates: FormatSet) -> Self {
        Self {
            text: line.text.into(),
            position: line.position.clone(),
            scope: line.scope.into(),
            has_number: line.has_number,
            above: line.above.into(),
            candidates,
        }
    }

    pub fn line(&self) -> LogLine<'_> {
        let Self { text, position, scope, has_number, above, .. } = self;
        LogLine { text, position, scope, has_number: *has_number, above }
    }
}
