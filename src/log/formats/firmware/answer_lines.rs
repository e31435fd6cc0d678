//! The lines that answer a dump. A dump is a table, so its own lines stay as they are.
//!
//! ```text
//! MEPC    : 0x420048cc  RA      : 0x420049fe  SP      : 0x3fca4c50
//!   -> MEPC 0x420048cc in poke /src/a.c:4:3
//!   -> RA 0x420049fe in check /src/a.c:7:3 [inlined in middle /src/a.c:11:3]
//! ```

use std::ops::Range;

use bstr::{ByteSlice, ByteVec};

use crate::log::formats::fatal::is_only_prefix;
use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Addendum, Event, FrameFormat, FrameMatch, Inlines, LogFormat, symbolized};
use crate::model::frame::Frame;

const ARROW: &str = "  -> ";
/// No logger's prefix is longer. A line can have thousands of frames, and each would repeat it.
const LONGEST_PREFIX: usize = 1024;

/// The frames' `kept` text is the name of a register, or the printed number of a frame that has no address.
pub const fn answered_below(format: &'static str) -> FrameFormat {
    let format = FrameFormat::new(format, |rewrite, out| {
        out.push_str(ARROW);
        out.push_str(rewrite.kept);
        if let Some(address) = rewrite.frame.address {
            let blank = if rewrite.kept.is_empty() { "" } else { " " };
            out.push_str(format!("{blank}{address:#010x}"));
        }
        rewrite.in_function_at(out);
    });
    format.inlines(Inlines::LineBelow)
}

/// The frame whose number ends at `end`, in a line whose own words may begin anywhere before `first_word`.
pub fn in_dump(
    frame: Frame,
    format: &'static FrameFormat,
    first_word: Cursor<'_>,
    (name, end): (Range<usize>, usize),
) -> FrameMatch {
    let found = FrameMatch::new(frame, format, prefix_end(first_word.before()), end..end);
    FrameMatch { is_amid_text: true, ..found.keeping(name) }
}

/// How much of `text` an added line repeats: a logger's tags and times, and no part of a sentence.
fn prefix_end(text: &[u8]) -> usize {
    if text.len() > LONGEST_PREFIX {
        return 0;
    }
    let ends_tag = |&at: &usize| match text[at] {
        b']' => true,
        b':' | b'|' | b'>' => text.get(at + 1) == Some(&b' '),
        _ => false,
    };
    let tags = (0..text.len()).rfind(ends_tag).map_or(0, |at| at + 1);
    let words = text[tags..].split_inclusive(|&byte| byte == b' ');
    let is_time = |word: &&[u8]| is_only_prefix(word) && word.find_byteset("*").is_none();
    tags + words.take_while(is_time).map(<[u8]>::len).sum::<usize>()
}

/// Reads such a line, so that a second pass does not add it again.
#[derive(Clone)]
pub struct AnswerLines;

impl LogFormat for AnswerLines {
    fn literals(&self) -> Vec<&'static str> {
        vec!["  -> …0x… in "]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Cursor::at_each(line, ARROW).find_map(answer));
    }
}

fn answer(mut cursor: Cursor<'_>) -> Option<Event> {
    cursor.expect(ARROW)?;
    if !cursor.sees("0x") {
        cursor.word();
        cursor.expect(" ")?;
    }
    let address = cursor.address()?;
    cursor.expect(" in ")?;
    let frame = symbolized::answered(Frame::default().with_address(address), cursor.rest());
    Some(Addendum::Answer(frame.into()).into())
}
