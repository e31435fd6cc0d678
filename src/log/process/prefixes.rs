//! Finds processes by their prefixes, in a time that hardly grows with their number.

use std::ops::Range;

use crate::model::prefix::Prefix;

/// The prefixes in the order of their bytes, each with the place of its process in the table.
/// The first is the empty one.
#[derive(Clone)]
pub struct SortedPrefixes(Vec<(Prefix, usize)>);

impl Default for SortedPrefixes {
    fn default() -> Self {
        Self(vec![(Prefix::default(), 0)])
    }
}

impl SortedPrefixes {
    /// Adds `prefix`, or gives it a new place.
    pub fn set(&mut self, prefix: &Prefix, place: usize) {
        match self.rank_of(prefix.key()) {
            Ok(rank) => self.0[rank].1 = place,
            Err(rank) => self.0.insert(rank, (prefix.clone(), place)),
        }
    }

    pub fn remove(&mut self, prefix: &Prefix) {
        if let Ok(rank) = self.rank_of(prefix.key()) {
            self.0.remove(rank);
        }
    }

    /// The place of the prefix `key` itself.
    pub fn exactly(&self, key: &[u8]) -> Option<usize> {
        self.rank_of(key).ok().map(|rank| self.place_at(rank))
    }

    /// The place of the longest prefix that `key` starts with.
    pub fn nearest(&self, mut key: &[u8]) -> usize {
        while !key.is_empty() {
            let (before, place) = &self.0[self.rank_of(key).unwrap_or_else(|rank| rank - 1)];
            let shared =
                before.key().iter().zip(key).take_while(|(one, other)| one == other).count();
            if shared == before.key().len() {
                return *place;
            }
            // A prefix of `key` that sorts before this one is a prefix of this one too.
            key = &key[..shared];
        }
        0
    }

    /// The ranks of the prefixes that go on from the known prefix `key`.
    pub fn under(&self, key: &[u8]) -> Range<usize> {
        let first = self.rank_of(key).map_or_else(|rank| rank, |rank| rank + 1);
        let is_under =
            |(prefix, _): &&(Prefix, usize)| key.is_empty() || prefix.key().starts_with(key);
        first..first + self.0[first..].iter().take_while(is_under).count()
    }

    pub fn place_at(&self, rank: usize) -> usize {
        self.0[rank].1
    }

    fn rank_of(&self, key: &[u8]) -> Result<usize, usize> {
        // Most logs have no other prefix than the empty one.
        if key.is_empty() {
            Ok(0)
        } else {
            self.0.binary_search_by(|(prefix, _)| prefix.key().cmp(key))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_look_at_every_prefix_finds() {
        let mut random = fastrand::Rng::with_seed(29);
        let mut word =
            || -> Vec<u8> { (0..random.usize(..7)).map(|_| random.u8(b'a'..=b'c')).collect() };
        let (mut sorted, mut all) = (SortedPrefixes::default(), vec![Vec::new()]);
        for _ in 0..80 {
            let (new, line) = (word(), word());
            if !all.contains(&new) {
                sorted.set(&Prefix::new(&new), all.len());
                all.push(new.clone());
            }
            let longest =
                all.iter().filter(|key| line.starts_with(key)).max_by_key(|key| key.len());
            assert_eq!(Some(&all[sorted.nearest(&line)]), longest);
            assert_eq!(sorted.exactly(&line), all.iter().position(|key| *key == line));
            let mut under: Vec<_> =
                all.iter().filter(|key| key.starts_with(&new) && **key != new).collect();
            under.sort();
            assert!(sorted.under(&new).map(|rank| &all[sorted.place_at(rank)]).eq(under));
        }
    }
}
