//! The toolkit that every log format in `formats` is written with.

mod appended;
pub mod cursor;
mod event;
pub mod frame_format;
pub mod json;
pub mod line;
mod log_format;
pub mod preface;
pub mod prefix;
pub mod symbolized;
pub mod two_lines;

pub use self::appended::appended;
pub use self::event::{Addendum, Detail, Event, FrameMatch, Heading, Number, PcRule};
pub use self::frame_format::{
    FOLDED_MARK, FrameFormat, INLINED_IN, Inlines, Numbering, Rewrite, SOURCE_MARK, TAIL_CALL_IN,
    TAIL_CALL_MARK,
};
pub use self::log_format::{FormatSet, GAP, JsonReport, LogFormat};
