//! Tells which formats are worth showing a line to, so that most lines are shown to none.
//!
//! It is only for speed. It may pass too much, which costs time, but never too little: each
//! format promises to ignore the lines that hold none of its literals. The output is therefore the
//! same without it, and a property test and the fuzzer check that it is.
//!
//! A literal has one part or several, as in `#… 0x… in `. One part gives its *key*, which is
//! searched for in whole blocks of the log. The others are looked for only in a line with the key.

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::searcher::{Hit, Searcher};
use crate::log::envelope;
use crate::log::parse::line::ESCAPE;
use crate::log::parse::{FormatSet, GAP, LogFormat};

/// Most frames have it, and one search for it serves all the literals that do.
const HEX: &str = "0x";

#[derive(Clone)]
struct Literal {
    bytes: ByteSet,
    /// What it has just before its key, and which bits of that count.
    lead: (Lead, Lead),
    /// Its parts that the key, `lead` and `bytes` do not vouch for.
    others: Vec<Finder<'static>>,
    format: FormatSet,
}

impl Literal {
    /// Also returns its key.
    fn new(text: &'static str, format: FormatSet) -> (Self, &'static str) {
        // An envelope may write some bytes in another way, so a key has none of those.
        let keys_in =
            |part: &'static str| part.split(envelope::ESCAPED).map(move |key| (part, key));
        let keys = text.split(GAP).flat_map(keys_in);
        let (keyed, key) =
            keys.max_by_key(|(_, key)| (key.contains(HEX), key.len())).unwrap_or_default();
        let key = if key.contains(HEX) { HEX } else { key };
        let before = &keyed.as_bytes()[..keyed.find(key).unwrap_or(0)];
        let lead = (lead_of(before), lead_of(&vec![u8::MAX; before.len()]));
        let is_covered =
            before.len() <= size_of::<Lead>() && keyed.len() == before.len() + key.len();
        let others =
            text.split(GAP).filter(|&part| part.len() > 1 && !(part == keyed && is_covered));
        (
            Self {
                bytes: byte_set(text.as_bytes()),
                lead,
                others: others.map(Finder::new).collect(),
                format,
            },
            key,
        )
    }
}

/// What has been found in some lines.
#[derive(Default)]
pub struct Survey {
    pub hits: Vec<Hit>,
    /// For each hit, the formats of its line. It is empty if those have not been worked out ahead.
    pub formats: Vec<FormatSet>,
}

#[derive(Clone)]
pub struct Prefilter {
    searcher: Searcher,
    /// By their keys' places in the searcher's list.
    literals: Vec<Vec<Literal>>,
    /// For each key, the last line in which its literals were tried, since a key may be there many times.
    tried_in: Vec<u64>,
    lines_seen: u64,
    /// Kept only for its memory.
    leads: Vec<Lead>,
}

impl Prefilter {
    pub fn new(formats: &[Box<dyn LogFormat + '_>], sample: &[u8]) -> Self {
        assert!(formats.len() <= FormatSet::BITS as usize, "FormatSet needs more bits");
        // A colour code or an escape can hide a literal, so a line with one is never skipped.
        let mut keys: Vec<_> =
            [ESCAPE, HEX].into_iter().chain(envelope::SIGNS).map(str::as_bytes).collect();
        let mut literals = vec![Vec::new(); keys.len()];
        let mut places: HashMap<&[u8], usize> = keys.iter().copied().zip(0..).collect();
        for (format, index) in formats.iter().zip(0..) {
            for text in format.literals() {
                let (literal, key) = Literal::new(text, 1 << index);
                let place = *places.entry(key.as_bytes()).or_insert_with(|| {
                    keys.push(key.as_bytes());
                    literals.push(Vec::new());
                    keys.len() - 1
                });
                literals[place].push(literal);
            }
        }
        Self {
            tried_in: vec![0; keys.len()],
            searcher: Searcher::new(keys, sample),
            literals,
            lines_seen: 0,
            leads: Vec::new(),
        }
    }

    /// Finds the keys in `text`. A line without one means nothing to any format.
    pub fn search(&self, text: &[u8]) -> Survey {
        Survey { hits: self.searcher.search(text), formats: Vec::new() }
    }

    /// The same, with the formats of every line. Some of those will not be asked for, so this is
    /// for a thread that has time to spare.
    pub fn survey(&mut self, text: &[u8]) -> Survey {
        let Survey { hits, mut formats } = self.search(text);
        while let rest @ [first, ..] = &hits[formats.len()..] {
            let (before, after) = text.split_at(first.at as usize);
            let start = memchr::memrchr(b'\n', before).map_or(0, |ending| ending + 1);
            let end = before.len()
                + memchr::memchr(b'\n', after).map_or(after.len(), |ending| ending + 1);
            let count = rest.iter().take_while(|hit| (hit.at as usize) < end).count();
            let wanted = self.formats_for(&text[start..end], start, &rest[..count]);
            formats.extend(std::iter::repeat_n(wanted, count));
        }
        Survey { hits, formats }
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
            let own_hits = hits[index..].iter().filter(|hit| hit.key == first.key);
            self.leads.clear();
            self.leads.extend(own_hits.map(|hit| lead_of(&line[..hit.at as usize - start])));
            for literal in self.literals[key].iter().filter(|it| it.bytes & !bytes == 0) {
                let (wanted, mask) = literal.lead;
                if self.leads.iter().any(|lead| lead & mask == wanted)
                    && literal.format & formats == 0
                    && literal.others.iter().all(|part| part.find(line).is_some())
                {
                    formats |= literal.format;
                }
            }
        }
        formats
    }
}

/// The bytes just before a key, as one number.
type Lead = u64;

fn lead_of(before: &[u8]) -> Lead {
    match before.last_chunk() {
        Some(last) => Lead::from_be_bytes(*last),
        None => before.iter().fold(0, |lead, &byte| lead << 8 | Lead::from(byte)),
    }
}

/// The bytes in a text, so that one test rules out most literals for a line. Each capital and each mark of
/// punctuation has a bit, and the small letters that hex numbers lack share those that are left.
type ByteSet = u64;

fn byte_set(text: &[u8]) -> ByteSet {
    const BITS: [ByteSet; 256] = {
        let (mut bits, mut byte, mut next) = ([0; 256], 0_u8, 1);
        while byte < 128 {
            if byte.is_ascii_uppercase() || byte.is_ascii_punctuation() {
                bits[byte as usize] = next;
                next <<= 1;
            } else if matches!(byte, b'g'..=b'w') {
                bits[byte as usize] = 1 << (63 - byte % 6);
            }
            byte += 1;
        }
        bits
    };
    text.iter().fold(0, |set, &byte| set | BITS[usize::from(byte)])
}
