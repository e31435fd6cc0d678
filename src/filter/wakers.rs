//! Finds the formats' wakers in a block of text.
//!
//! All of a log goes through here, so only every fourth position is probed. That is faster
//! than a vectorised search for this many literals.

use foldhash::HashSet;
use memchr::memmem::Finder;

/// A waker is known by this many bytes at its end, which hold a whole probe wherever they lie.
const TAIL: usize = 7;
const PROBE: usize = 4;
const SLOT_BITS: u32 = 15;

pub struct Wakers {
    tails: HashSet<u64>,
    /// Each of these takes a search of its own.
    short: Vec<Finder<'static>>,
    /// By a probe's hash: whether a tail may hold it.
    slots: Box<[bool; 1 << SLOT_BITS]>,
}

impl Wakers {
    pub fn new(wakers: impl Iterator<Item = &'static str>) -> Self {
        let (mut tails, mut short) = (Vec::<[u8; TAIL]>::new(), Vec::new());
        for waker in wakers {
            match waker.as_bytes().last_chunk() {
                Some(&tail) => tails.push(tail),
                None => short.push(Finder::new(waker)),
            }
        }

        let mut slots = Box::new([false; 1 << SLOT_BITS]);
        for &probe in tails.iter().flat_map(|tail| tail.array_windows()) {
            slots[slot(probe)] = true;
        }
        Self { tails: tails.iter().map(packed).collect(), short, slots }
    }

    /// A position in the first waker of `text`.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let long = self.find_tail(text);
        let before = &text[..long.unwrap_or(text.len())];
        self.short.iter().filter_map(|short| short.find(before)).min().or(long)
    }

    fn find_tail(&self, text: &[u8]) -> Option<usize> {
        const GROUP: usize = 8;
        let probes = text.as_chunks::<PROBE>().0;
        let may_hit = |probe: &[u8; PROBE]| self.slots[slot(*probe)];
        let mut from = 0;
        loop {
            let groups = probes[from..].as_chunks::<GROUP>().0.iter();
            from += GROUP
                * groups
                    .take_while(|group| {
                        !group.iter().fold(false, |any, probe| any | may_hit(probe))
                    })
                    .count();
            let group = from..probes.len().min(from + GROUP);
            from = group.end;
            let mut suspects =
                group.filter(|&index| may_hit(&probes[index])).map(|index| index * PROBE);
            let found = suspects.find(|&at| self.is_in_tail(text, at));
            if found.is_some() || from == probes.len() {
                return found;
            }
        }
    }

    fn is_in_tail(&self, text: &[u8], probe_at: usize) -> bool {
        let around = &text[probe_at.saturating_sub(TAIL - PROBE)..text.len().min(probe_at + TAIL)];
        around.array_windows().any(|window| self.tails.contains(&packed(window)))
    }
}

fn packed(tail: &[u8; TAIL]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..TAIL].copy_from_slice(tail);
    u64::from_le_bytes(bytes)
}

fn slot(probe: [u8; PROBE]) -> usize {
    (u32::from_le_bytes(probe).wrapping_mul(0x9e37_79b1) >> (u32::BITS - SLOT_BITS)) as usize
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_waker_is_found_at_any_position_and_a_part_of_it_is_not() {
        let wakers = super::Wakers::new(["; stack:", "RetAddr", "Abort"].into_iter());
        for (before, after) in (0..80).flat_map(|before| (0..40).map(move |after| (before, after)))
        {
            let text = |middle| format!("{}{middle}{}", "-".repeat(before), "-".repeat(after));
            let found = wakers.find(text("RetAddr").as_bytes());
            assert!(found.is_some_and(|at| (before..before + 7).contains(&at)), "{before}");
            assert_eq!(wakers.find(text("Abort").as_bytes()), Some(before));
            assert_eq!(wakers.find(text("RetAdd stack").as_bytes()), None);
        }
    }
}
