//! Finds every occurrence of some hundred keys in a block of text.
//!
//! All of a log goes through here, and an automaton would take several times as long as copying
//! it. So each key is searched for in the way that is fastest for its length.

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashMap;
use memchr::memmem::Finder;

/// Text is probed for long keys in steps of this many bytes.
const PROBE: usize = 4;
/// A key of this length holds a whole probe, wherever in the text it lies.
const LONG: usize = 2 * PROBE - 1;
/// A shorter key would slow the vectorized search down for all the others.
const SHORT: usize = 3;
const SLOT_BITS: u32 = 15;
/// Probes that are made before any of their results is looked at.
const ROUND: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    /// Where the key starts in the text.
    pub at: u32,
    /// Its place in the searcher's list.
    pub key: u16,
}

pub struct Searcher {
    keys: Vec<&'static [u8]>,
    /// Each of these takes a pass of its own.
    tiny: Vec<(u16, Finder<'static>)>,
    short: Vec<u16>,
    any_short: AhoCorasick,
    /// By the hash of a probe's bytes: 1 if they may be part of a long key.
    slots: Box<[u8; 1 << SLOT_BITS]>,
    /// By a probe's bytes: the long keys that hold them, and where.
    long: HashMap<[u8; PROBE], Vec<(u16, usize)>>,
}

impl Searcher {
    /// No key is empty.
    pub fn new(keys: Vec<&'static [u8]>) -> Self {
        let (mut tiny, mut short) = (Vec::new(), Vec::new());
        let (mut slots, mut long) =
            (Box::new([0; 1 << SLOT_BITS]), HashMap::<_, Vec<_>>::default());
        for (&text, key) in keys.iter().zip(0..) {
            match text.len() {
                ..SHORT => tiny.push((key, Finder::new(text))),
                SHORT..LONG => short.push(key),
                LONG.. => {
                    for (offset, probe) in (0..PROBE).filter_map(|first| rarest_probe(text, first))
                    {
                        slots[slot(probe)] = 1;
                        long.entry(probe).or_default().push((key, offset));
                    }
                }
            }
        }
        let any_short = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
            .build(short.iter().map(|&key| keys[usize::from(key)]))
            .expect("a few short keys are within its limits");
        Self { keys, tiny, short, any_short, slots, long }
    }

    /// Replaces `hits` by those in `text`, from left to right. `text` is shorter than 4 GiB.
    pub fn search(&self, text: &[u8], hits: &mut Vec<Hit>) {
        hits.clear();
        for &(key, ref finder) in &self.tiny {
            let next = |&at: &usize| Some(at + 1 + finder.find(&text[at + 1..])?);
            let places = std::iter::successors(finder.find(text), next);
            hits.extend(places.map(|at| Hit { at: at as u32, key }));
        }
        let mut confirm = |at: usize, key: u16| {
            if text[at..].starts_with(self.keys[usize::from(key)]) {
                hits.push(Hit { at: at as u32, key });
            }
        };
        let mut from = 0;
        while let Some(found) = self.any_short.find(&text[from..]) {
            let at = from + found.start();
            self.short.iter().for_each(|&key| confirm(at, key));
            from = at + 1;
        }
        self.probe(text, confirm);
        hits.sort_by_key(|hit| hit.at);
    }

    /// Visits each place where a long key may start.
    fn probe(&self, text: &[u8], mut visit: impl FnMut(usize, u16)) {
        let mut suspects = [0_u8; ROUND];
        for (round, probes) in text.as_chunks::<PROBE>().0.chunks(ROUND).enumerate() {
            // A branch here would be mispredicted at every suspect, so each index is written
            // down, and overwritten by the next unless it is one.
            let mut count = 0;
            for (index, &probe) in probes.iter().enumerate() {
                suspects[count % ROUND] = index as u8;
                count += usize::from(self.slots[slot(probe)]);
            }
            for index in suspects[..count].iter().map(|&index| usize::from(index)) {
                let at = (round * ROUND + index) * PROBE;
                for &(key, offset) in self.long.get(&probes[index]).into_iter().flatten() {
                    if let Some(start) = at.checked_sub(offset) {
                        visit(start, key);
                    }
                }
            }
        }
    }
}

/// If one probe starts at `first` in `key`, others start every `PROBE` bytes from there, and any
/// of them would do. This is the one that is least likely in ordinary text, with its offset.
fn rarest_probe(key: &[u8], first: usize) -> Option<(usize, [u8; PROBE])> {
    let rarity = |byte: &u8| match byte {
        b' ' | b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' | b'c' | b'l' | b'd' => 1,
        b'a'..=b'z' | b'0'..=b'9' | b'/' | b'.' | b'-' | b'_' | b':' => 2,
        _ => 4,
    };
    let probes = (first..).step_by(PROBE).zip(key[first..].as_chunks().0.iter().copied());
    probes.max_by_key(|(_, probe)| probe.iter().map(rarity).sum::<u32>())
}

fn slot(probe: [u8; PROBE]) -> usize {
    (u32::from_le_bytes(probe).wrapping_mul(0x9e37_79b1) >> (u32::BITS - SLOT_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_comparison_at_every_position_finds() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut word = |lengths| -> Vec<u8> {
            (0..random.usize(lengths)).map(|_| b"aB"[random.usize(..2)]).collect()
        };
        let keys: Vec<&[u8]> = (0..60).map(|_| &*word(1..13).leak()).collect();
        let (searcher, mut hits) = (Searcher::new(keys.clone()), Vec::new());
        for text in (0..60).map(|round| word(0..1 + round * 50)) {
            searcher.search(&text, &mut hits);
            assert!(hits.is_sorted_by_key(|hit| hit.at));
            hits.sort_by_key(|hit| (hit.at, hit.key));
            let all = (0..text.len() as u32).flat_map(|at| (0..60).map(move |key| Hit { at, key }));
            let is_there =
                |hit: &Hit| text[hit.at as usize..].starts_with(keys[usize::from(hit.key)]);
            assert_eq!(hits, all.filter(is_there).collect::<Vec<_>>());
        }
    }
}
