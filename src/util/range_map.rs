//! Values by address range, where ranges may overlap.

use std::ops::Range;

pub struct RangeMap<T> {
    entries: Vec<RangeEntry<T>>,
}

struct RangeEntry<T> {
    range: Range<u64>,
    /// The greatest end up to this entry, which tells a backward search when to stop.
    reach: u64,
    value: T,
}

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        let entries = Vec::new();
        Self { entries }
    }
}

impl<T> FromIterator<(Range<u64>, T)> for RangeMap<T> {
    fn from_iter<I: IntoIterator<Item = (Range<u64>, T)>>(items: I) -> Self {
        let entry = |(range, value)| RangeEntry { range, reach: 0, value };
        let mut entries: Vec<RangeEntry<T>> = items.into_iter().map(entry).collect();
        entries.reverse();
        entries.sort_by_key(|entry| entry.range.start);
        let mut reach = 0;
        for entry in &mut entries {
            reach = entry.range.end.max(reach);
            entry.reach = reach;
        }
        Self { entries }
    }
}

impl<T> RangeMap<T> {
    /// The entries that start at or before `address`: the nearest first, then as they were given.
    fn up_to(&self, address: u64) -> impl Iterator<Item = &RangeEntry<T>> {
        let after = self.entries.partition_point(|e| e.range.start <= address);
        self.entries[..after].iter().rev()
    }

    /// The entries that hold `address`: the nearest start first, then as they were given.
    pub fn covering(&self, address: u64) -> impl Iterator<Item = (&Range<u64>, &T)> {
        self.up_to(address)
            .take_while(move |entry| entry.reach > address)
            .filter(move |entry| entry.range.end > address)
            .map(|entry| (&entry.range, &entry.value))
    }

    /// The entries that start at or before `address`, nearest first, whatever their ends.
    pub fn before(&self, address: u64) -> impl Iterator<Item = (&Range<u64>, &T)> {
        self.up_to(address).map(|e| (&e.range, &e.value))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Range<u64>, &T)> {
        self.entries.iter().map(|e| (&e.range, &e.value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_linear_search_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let ranges: Vec<Range<u64>> =
            (0..200).map(|_| random.u64(..500)).map(|start| start..start + start % 37).collect();
        let map: RangeMap<usize> = ranges.iter().cloned().zip(0..).collect();
        for address in 0..560 {
            let mut expected: Vec<usize> =
                (0..ranges.len()).filter(|&index| ranges[index].contains(&address)).collect();
            expected.sort_by_key(|&index| std::cmp::Reverse(ranges[index].start));
            let found: Vec<usize> = map.covering(address).map(|(_, &index)| index).collect();
            assert_eq!(found, expected);
        }
    }
}
