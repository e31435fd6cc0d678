//! Finds every occurrence of some hundred keys in a block of text.
//!
//! All of a log goes through here, and an automaton would take several times as long as copying
//! it. So each key is searched for in the way that is fastest for its length.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem::Finder;

use super::long_keys::{LongKeys, WINDOW};
use super::sample::RunCounts;

/// A long key is found by a part of it, so it can start a little before some that were found earlier.
const OVERTAKEN_HITS: usize = 8;
const OVERTAKEN_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    /// Where the key starts in the text.
    pub at: u32,
    /// Its place in the searcher's list.
    pub key: u16,
}

#[derive(Clone)]
pub struct Searcher {
    keys: Vec<&'static [u8]>,
    /// Keys of one byte, of which one pass over the text finds two.
    bytes: Vec<(u16, u8)>,
    /// Keys of two or three bytes, each of which takes a pass of its own.
    pairs: Vec<(u16, Finder<'static>)>,
    /// Keys of four to six bytes. One vectorized search finds them all, as long as they are few.
    /// It looks for the rarest four bytes of each. For each such window, these are the keys that have it,
    /// and how far into them it starts.
    short: Vec<Vec<(u16, usize)>>,
    any_short: AhoCorasick,
    long: LongKeys,
}

impl Searcher {
    /// No key is empty. `sample` is typical of the text, and bears only on the speed.
    pub fn new(keys: Vec<&'static [u8]>, sample: &[u8]) -> Self {
        let (mut bytes, mut pairs, mut short) = (Vec::new(), Vec::new(), Vec::<Vec<_>>::new());
        let (mut long, mut windows, sample) = (Vec::new(), Vec::new(), RunCounts::new(sample));
        for (&text, key) in keys.iter().zip(0..) {
            match text.len() {
                ..=1 => bytes.push((key, text[0])),
                2 | 3 => pairs.push((key, Finder::new(text))),
                4..WINDOW => {
                    let (offset, window) = sample.rarest::<4>(text).expect("it is long enough");
                    match windows.iter().position(|known| *known == window) {
                        Some(known) => short[known].push((key, offset)),
                        None => {
                            short.push(vec![(key, offset)]);
                            windows.push(window);
                        }
                    }
                }
                WINDOW.. => long.push((key, text)),
            }
        }
        let any_short = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(windows)
            .expect("a few short keys are within its limits");
        Self { long: LongKeys::new(&long, &sample), keys, bytes, pairs, short, any_short }
    }

    /// The hits in `text`, from left to right. `text` is shorter than 4 GiB.
    pub fn search(&self, text: &[u8]) -> Vec<Hit> {
        let mut hits = Vec::new();
        for &(key, ref finder) in &self.pairs {
            let next = |&at: &usize| Some(at + 1 + finder.find(&text[at + 1..])?);
            let places = std::iter::successors(finder.find(text), next);
            hits.extend(places.map(|at| Hit { at: at as u32, key }));
        }
        let mut confirm = |at: usize, key: u16| {
            // Most keys differ at once, which a loop sees sooner than a call to `memcmp` does.
            let wanted = self.keys[usize::from(key)];
            if text[at..].iter().take(wanted.len()).eq(wanted) {
                // Each search finds its keys nearly in order, and runs that are in order are quick to merge.
                let recent = hits.iter().rev().take(OVERTAKEN_HITS);
                let later = recent
                    .take_while(|hit| (at + 1..at + OVERTAKEN_BYTES).contains(&(hit.at as usize)))
                    .count();
                hits.insert(hits.len() - later, Hit { at: at as u32, key });
            }
        };
        for two in self.bytes.chunks(2) {
            for at in memchr::memchr2_iter(two[0].1, two[two.len() - 1].1, text) {
                two.iter().for_each(|&(key, _)| confirm(at, key));
            }
        }
        let mut from = 0;
        while let Some(found) = self.any_short.find(&text[from..]) {
            let at = from + found.start();
            for &(key, offset) in self.short[found.pattern()].iter().filter(|it| it.1 <= at) {
                confirm(at - offset, key);
            }
            from = at + 1;
        }
        self.long.search(text, confirm);
        hits.sort_by_key(|hit| hit.at);
        hits
    }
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
        let searcher = Searcher::new(keys.clone(), &word(99..100));
        for text in (0..60).map(|round| word(0..1 + round * 50)) {
            let mut hits = searcher.search(&text);
            assert!(hits.is_sorted_by_key(|hit| hit.at));
            hits.sort_by_key(|hit| (hit.at, hit.key));
            let all = (0..text.len() as u32).flat_map(|at| (0..60).map(move |key| Hit { at, key }));
            let is_there =
                |hit: &Hit| text[hit.at as usize..].starts_with(keys[usize::from(hit.key)]);
            assert_eq!(hits, all.filter(is_there).collect::<Vec<_>>());
        }
    }
}
