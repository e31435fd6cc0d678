//! Finds the lines that are worth reading, and the dialects to show them to.

use std::cell::OnceCell;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use memchr::memmem::Finder;

use crate::dialect::{Dialect, Event, FOLDED_MARK, TAIL_CALL_MARK};

pub struct Reader<'a> {
    dialects: Vec<Box<dyn Dialect + 'a>>,
    /// Some dialect has no cues, so every line has to be read.
    pub reads_everything: bool,
    hex: Finder<'static>,
    wakers: OnceCell<Option<AhoCorasick>>,
    cues: OnceCell<Cues>,
    cued: Vec<bool>,
}

struct Cues {
    searcher: Option<AhoCorasick>,
    /// The dialect of each pattern.
    owners: Vec<usize>,
}

/// Where each kind of sign was last found in a block, so that none is searched for twice.
#[derive(Default)]
pub struct Signs([Option<usize>; 3]);

impl<'a> Reader<'a> {
    pub fn new(dialects: Vec<Box<dyn Dialect + 'a>>) -> Self {
        Self {
            reads_everything: dialects.iter().any(|dialect| dialect.cues().is_empty()),
            cued: vec![false; dialects.len()],
            dialects,
            hex: Finder::new("0x"),
            wakers: OnceCell::new(),
            cues: OnceCell::new(),
        }
    }

    /// The first position from `from` on that may lie in a line worth reading, or the block's end.
    pub fn next_sign(&self, block: &[u8], from: usize, signs: &mut Signs) -> usize {
        let wakers = self.wakers.get_or_init(|| {
            AhoCorasick::new(self.dialects.iter().flat_map(|dialect| dialect.wakers())).ok()
        });
        let rest = &block[from..];
        let searches: [&dyn Fn() -> Option<usize>; 3] = [
            &|| self.hex.find(rest),
            // A colour code can lie in the middle of any other sign.
            &|| memchr::memchr(0x1b, rest),
            &|| wakers.as_ref().map_or(Some(0), |wakers| Some(wakers.find(rest)?.start())),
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
        let mut has_mark =
            |mark: &str| text.strip_suffix(mark.as_bytes()).map(|rest| text = rest).is_some();
        let (tail_call, folded) = (has_mark(TAIL_CALL_MARK), has_mark(FOLDED_MARK));
        self.note_cues(text);
        for (dialect, _) in self.dialects.iter_mut().zip(&self.cued).filter(|(_, cued)| **cued) {
            dialect.read(text, events);
            if !events.is_empty() {
                break;
            }
        }
        // Only this program writes those marks, so such a frame is finished.
        for event in events.iter_mut().filter(|_| tail_call || folded) {
            if let Event::Frame(sighting) = event {
                sighting.frame.complete = true;
                let shown = sighting.frame.shown.get_or_insert_default();
                (shown.tail_call, shown.folded) = (tail_call, folded);
            }
        }
    }

    fn note_cues(&mut self, text: &[u8]) {
        let cues = self.cues.get_or_init(|| {
            let by_dialect = self.dialects.iter().map(|dialect| dialect.cues()).enumerate();
            let (owners, patterns): (Vec<usize>, Vec<&str>) = by_dialect
                .flat_map(|(owner, cues)| cues.iter().map(move |&cue| (owner, cue)))
                .unzip();
            let mut builder = AhoCorasick::builder();
            let searcher =
                builder.kind(Some(AhoCorasickKind::DFA)).prefilter(false).build(patterns).ok();
            Cues { searcher, owners }
        });
        for (cued, dialect) in self.cued.iter_mut().zip(&self.dialects) {
            *cued = cues.searcher.is_none() || (self.reads_everything && dialect.cues().is_empty());
        }
        for found in cues.searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(text))
        {
            self.cued[cues.owners[found.pattern()]] = true;
        }
    }
}
