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

#[derive(Clone)]
struct Literal {
    /// Its parts that neither the key nor `bytes` vouches for.
    others: Vec<Finder<'static>>,
    /// The part that has the key, and where in it the key starts.
    keyed: &'static [u8],
    key_offset: usize,
    /// The bit of the byte before the key, or all bits if any byte may be there.
    before: u64,
    bytes: ByteSet,
    format: FormatSet,
}

#[derive(Clone)]
pub struct Prefilter {
    searcher: Searcher,
    /// By their keys' places in the searcher's list.
    literals: Vec<Vec<Literal>>,
    /// For each key, the last line in which its literals were tried, since a key may be there many times.
    tried_in: Vec<u64>,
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
                let before = keyed[..key_offset].last().map_or(u64::MAX, |&byte| bit_of(byte));
                literals[place].push(Literal { before, others, keyed, key_offset, bytes, format });
            }
        }
        Self {
            tried_in: vec![0; keys.len()],
            searcher: Searcher::new(keys, sample),
            literals,
            lines_seen: 0,
        }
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
        for (index, first) in hits.iter().enumerate() {
            let key = usize::from(first.key);
            if std::mem::replace(&mut self.tried_in[key], self.lines_seen) == self.lines_seen {
                continue;
            }
            let own_hits = || hits[index..].iter().filter(|hit| hit.key == first.key);
            let byte_before =
                |hit: &Hit| line[..hit.at as usize - start].last().copied().unwrap_or(b'\n');
            let before = own_hits().fold(0, |bits, hit| bits | bit_of(byte_before(hit)));
            for literal in self.literals[key]
                .iter()
                .filter(|it| it.bytes & !bytes == 0 && it.before & before != 0)
            {
                let is_at = |hit: &Hit| {
                    let at = (hit.at as usize).checked_sub(start + literal.key_offset);
                    let there = at.and_then(|at| line.get(at..at + literal.keyed.len()));
                    there.is_some_and(|it| it.iter().eq(literal.keyed))
                };
                if literal.format & formats == 0
                    && own_hits().any(is_at)
                    && literal.others.iter().all(|part| part.find(line).is_some())
                {
                    formats |= literal.format;
                }
            }
        }
        formats
    }
}

fn bit_of(byte: u8) -> u64 {
    1 << (byte % 64)
}

/// The capitals and the punctuation in a text, a bit for each. One test then rules out most literals for a line.
type ByteSet = u64;

fn byte_set(text: &[u8]) -> ByteSet {
    const BITS: [ByteSet; 256] = {
        let (mut bits, mut byte, mut next) = ([0; 256], 0_u8, 1);
        while byte < 128 {
            if byte.is_ascii_uppercase() || byte.is_ascii_punctuation() {
                bits[byte as usize] = next;
                next <<= 1;
            }
            byte += 1;
        }
        bits
    };
    text.iter().fold(0, |set, &byte| set | BITS[usize::from(byte)])
}
