//! Finds the lines that are worth reading, and the formats to show them to.

use std::cell::OnceCell;

use memchr::memmem::Finder;

use super::cues::Cues;
use super::wakers::Wakers;
use crate::model::frame::FrameState;
use crate::parse::{Event, FOLDED_MARK, LogFormat, TAIL_CALL_MARK};

pub struct Reader<'a> {
    formats: Vec<Box<dyn LogFormat + 'a>>,
    /// Some format has no cues, so every line has to be read.
    pub reads_everything: bool,
    hex: Finder<'static>,
    wakers: OnceCell<Wakers>,
    cues: OnceCell<Cues>,
    cued: Vec<bool>,
    /// If the last line was a numbered frame: its format, and how the next frame would begin.
    expected: Option<(usize, Beginning)>,
}

/// Where a frame starts in its line, and its number.
type Beginning = (usize, u32);

/// Where each kind of sign was last found in a block, so that none is searched for twice.
#[derive(Default)]
pub struct Signs([Option<usize>; 3]);

impl<'a> Reader<'a> {
    pub fn new(formats: Vec<Box<dyn LogFormat + 'a>>) -> Self {
        Self {
            reads_everything: formats.iter().any(|format| format.cues().is_empty()),
            cued: vec![false; formats.len()],
            formats,
            hex: Finder::new("0x"),
            wakers: OnceCell::new(),
            cues: OnceCell::new(),
            expected: None,
        }
    }

    /// The first position from `from` on that may lie in a line worth reading, or the block's end.
    pub fn next_sign(&self, block: &[u8], from: usize, signs: &mut Signs) -> usize {
        let wakers = self.wakers.get_or_init(|| {
            let wakers = self.formats.iter().flat_map(|format| format.wakers());
            Wakers::new(wakers.copied())
        });
        let rest = &block[from..];
        let searches: [&dyn Fn() -> Option<usize>; 3] = [
            &|| self.hex.find(rest),
            // A colour code can lie in the middle of any other sign.
            &|| memchr::memchr(0x1b, rest),
            &|| wakers.find(rest),
        ];
        let positions = signs.0.iter_mut().zip(searches).map(|(known, search)| {
            let position = known.filter(|&position| position >= from);
            *known.insert(position.unwrap_or_else(|| from + search().unwrap_or(rest.len())))
        });
        positions.min().unwrap_or(block.len())
    }

    /// `line` has no colour codes.
    pub fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let mut text = line.trim_ascii_end();
        if is_dump_row(text) && !self.reads_everything {
            self.expected = None;
            return;
        }
        let mut has_mark =
            |mark: &str| text.strip_suffix(mark.as_bytes()).map(|rest| text = rest).is_some();
        let (tail_call, folded) = (has_mark(TAIL_CALL_MARK), has_mark(FOLDED_MARK));
        let reader = self.read_expected(text, events).or_else(|| self.read_cued(text, events));
        let next = |(start, number): Beginning| Some((start, number.checked_add(1)?));
        self.expected = reader.zip(beginning(events).and_then(next));
        // Only this program writes those marks, so such a frame is finished.
        for event in events.iter_mut().filter(|_| tail_call || folded) {
            if let Event::Frame(found) = event {
                found.frame.state = FrameState::Symbolized;
                let logged = found.frame.symbolized.get_or_insert_default();
                (logged.tail_call, logged.folded) = (tail_call, folded);
            }
        }
    }

    /// Most frames are the next of a trace, and so need no search for their format.
    fn read_expected(&mut self, text: &[u8], events: &mut Vec<Event>) -> Option<usize> {
        let (format, expected) = self.expected.filter(|_| !self.reads_everything)?;
        // A miss shows the format this line twice, which those that count rows cannot bear.
        let is_cued = |cue: &&str| *cue == "#" && text.contains(&b'#');
        if !self.formats[format].cues().iter().any(is_cued) {
            return None;
        }
        self.formats[format].read(text, events);
        if beginning(events) != Some(expected) {
            events.clear();
        }
        (!events.is_empty()).then_some(format)
    }

    fn read_cued(&mut self, text: &[u8], events: &mut Vec<Event>) -> Option<usize> {
        let cues =
            self.cues.get_or_init(|| Cues::new(self.formats.iter().map(|format| format.cues())));
        self.cued.fill(false);
        cues.mark(text, &mut self.cued);
        let reads_everything = self.reads_everything;
        self.formats.iter_mut().zip(&self.cued).position(|(format, &is_cued)| {
            if is_cued || (reads_everything && format.cues().is_empty()) {
                format.read(text, events);
            }
            !events.is_empty()
        })
    }
}

fn beginning(events: &[Event]) -> Option<Beginning> {
    match events {
        [Event::Frame(found)] => Some((found.start, found.number.as_ref()?.value)),
        _ => None,
    }
}

/// Whether `text` ends in eight bytes of a hex dump, as half of a sanitizer's `0x` lines do.
fn is_dump_row(text: &[u8]) -> bool {
    let is_byte =
        |column: &[u8]| column[0] == b' ' && column[1..].iter().all(u8::is_ascii_hexdigit);
    text.last_chunk::<24>().is_some_and(|end| end.chunks_exact(3).all(is_byte))
}
