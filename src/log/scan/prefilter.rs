//! Tells which formats are worth showing a line to, so that most lines are shown to none.
//!
//! It is only for speed. It may pass too much, which costs time, but never too little: each
//! format promises to ignore the lines that hold none of its literals. The output is therefore the
//! same without it, and a property test and the fuzzer check that it is.
//!
//! A literal has one part or several, as in `#… 0x… in `. One part gives its *key*, which is
//! searched for in whole blocks of the log. The others are looked for only in a line with the key.

use memchr::memmem::Finder;

use super::searcher::{Hit, Searcher};
use crate::log::envelope;
use crate::log::parse::line::ESCAPE;
use crate::log::parse::{FormatSet, GAP, LogFormat};

/// Most frames have it, and one search for it serves all the literals that do.
const HEX: &str = "0x";

struct Literal {
    /// Its parts that neither the key nor `bytes` vouches for.
    others: Vec<Finder<'static>>,
    /// The part that has the key, and where in it the key starts.
    keyed: &'static [u8],
    key_offset: usize,
    bytes: ByteSet,
    format: FormatSet,
    /// The last line in which its parts were looked for, since a key may be there many times.
    tried_in: u64,
}

pub struct Prefilter {
    searcher: Searcher,
    /// By their keys' places in the searcher's list.
    literals: Vec<Vec<Literal>>,
    lines_seen: u64,
}

impl Prefilter {
    pub fn new(formats: &[Box<dyn LogFormat + '_>], sample: &[u8]) -> Self {
        assert!(formats.len() <= FormatSet::BITS as usize, "FormatSet needs more bits");
        // A colour code or an escape can hide a literal, so a line with one is never skipped.
        let mut keys: Vec<_> =
            [ESCAPE, HEX].into_iter().chain(envelope::SIGNS).map(str::as_bytes).collect();
        let mut literals: Vec<_> = keys.iter().map(|_| Vec::new()).collect();
        for (format, index) in formats.iter().zip(0..) {
            for text in format.literals() {
                // What an envelope escapes may have grown, so a part ends there.
                let parts = || text.split(|it| it == GAP || envelope::ESCAPED.contains(&it));
                let keyed = parts().max_by_key(|part| (part.contains(HEX), part.len()));
                let keyed = keyed.unwrap_or(text);
                let (key_offset, key) = keyed.find(HEX).map_or((0, keyed), |at| (at, HEX));
                let place =
                    keys.iter().position(|known| *known == key.as_bytes()).unwrap_or_else(|| {
                        keys.push(key.as_bytes());
                        literals.push(Vec::new());
                        keys.len() - 1
                    });
                let bytes =
                    text.split([GAP, '\t']).fold(0, |set, part| set | byte_set(part.as_bytes()));
                let others = parts()
                    .filter(|&part| part != keyed && part.len() > 1)
                    .map(Finder::new)
                    .collect();
                let (keyed, format) = (keyed.as_bytes(), 1 << index);
                literals[place].push(Literal {
                    others,
                    keyed,
                    key_offset,
                    bytes,
                    format,
                    tried_in: 0,
                });
            }
        }
        Self { searcher: Searcher::new(keys, sample), literals, lines_seen: 0 }
    }

    /// Finds the keys in `text`. A line without one means nothing to any format.
    pub fn search(&self, text: &[u8], hits: &mut Vec<Hit>) {
        self.searcher.search(text, hits);
    }

    /// The formats that have a literal in `line`, given its `hits` in a text where it starts at `start`.
    pub fn formats_for(&mut self, line: &[u8], start: usize, hits: &[Hit]) -> FormatSet {
        if hits.is_empty() {
            return 0;
        }
        self.lines_seen += 1;
        let (bytes, mut formats) = (byte_set(line), 0);
        for hit in hits {
            for literal in &mut self.literals[usize::from(hit.key)] {
                if literal.bytes & !bytes != 0
                    || literal.format & formats != 0
                    || literal.tried_in == self.lines_seen
                {
                    continue;
                }
                let at = (hit.at as usize).checked_sub(start + literal.key_offset);
                if at.and_then(|at| line.get(at..)).is_some_and(|it| it.starts_with(literal.keyed))
                {
                    literal.tried_in = self.lines_seen;
                    if literal.others.iter().all(|part| part.find(line).is_some()) {
                        formats |= literal.format;
                    }
                }
            }
        }
        formats
    }
}

/// The ASCII bytes in a text, a bit for each. One test then rules out most literals for a line.
type ByteSet = u128;

fn byte_set(text: &[u8]) -> ByteSet {
    const BITS: [ByteSet; 256] = {
        let (mut bits, mut byte) = ([0; 256], 0);
        while byte < 128 {
            bits[byte] = 1 << byte;
            byte += 1;
        }
        bits
    };
    text.iter().fold(0, |set, &byte| set | BITS[usize::from(byte)])
}
