//! Frames whose line stays as it is, with the answer added at its end.

use super::cursor::Cursor;
use super::event::FrameMatch;
use super::frame_format::FrameFormat;
use super::symbolized;
use crate::model::frame::Frame;

/// The frame whose own text starts at `start` and ends at `cursor`. Only an earlier pass's answer may follow.
pub fn appended(
    mut frame: Frame,
    format: &'static FrameFormat,
    start: usize,
    mut cursor: Cursor<'_>,
) -> Option<FrameMatch> {
    let end = cursor.at;
    if !cursor.is_at_end() {
        cursor.expect(" in ")?;
        frame = symbolized::answered(frame, cursor.rest());
    }
    Some(FrameMatch::new(frame, format, start, end..end))
}
