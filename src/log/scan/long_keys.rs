//! Finds keys of seven bytes or more while looking at only every fourth position of the text.
//!
//! Each key is known by its *window*, the seven bytes of it that are rarest at the start of this log.
//! Wherever a window lies, it covers four bytes that start at a multiple of four: a *probe*. One
//! table look-up says whether a probe occurs in any window, and few do. Around those that may,
//! a second look-up tests whole windows, and only then is anything compared.

use foldhash::HashMap;

use super::sample::{RunCounts, slot};

const PROBE: usize = 4;
pub const WINDOW: usize = 2 * PROBE - 1;
/// The bytes whose probes are judged together.
const GROUP: usize = 8 * PROBE;
/// The groups that are judged before any of them is looked into.
const ROUND: usize = 256;

/// With some thousand probes in all, about one in a hundred of the others then passes for one.
const SLOT_BITS: u32 = 17;
const IS_PROBE: u8 = 1;
const IS_WINDOW: u8 = 2;

/// By a hash: `IS_PROBE` and `IS_WINDOW`, if some key's probe or window has that hash.
type Slots = [u8; 1 << SLOT_BITS];

#[derive(Clone)]
pub struct LongKeys {
    slots: Box<Slots>,
    /// The keys that have each window, and where in them it starts.
    by_window: HashMap<[u8; WINDOW], Vec<(u16, usize)>>,
}

impl LongKeys {
    pub fn new(keys: &[(u16, &[u8])], sample: &RunCounts) -> Self {
        // They come from the system as zeros, so only the pages that are used cost anything.
        let slots = vec![0; size_of::<Slots>()].try_into().expect("it has that size");
        let mut this = Self { slots, by_window: HashMap::default() };
        keys.iter().for_each(|&(key, text)| this.add(key, text, sample));
        this
    }

    fn add(&mut self, key: u16, text: &[u8], sample: &RunCounts) {
        let Some((offset, window)) = sample.rarest::<WINDOW>(text) else { return };
        window.array_windows().for_each(|probe| self.slots[probe_slot(probe)] |= IS_PROBE);
        let mut padded = [0; WINDOW + 1];
        padded[..WINDOW].copy_from_slice(window);
        self.slots[window_slot(&padded)] |= IS_WINDOW;
        self.by_window.entry(*window).or_default().push((key, offset));
    }

    /// Visits each place in `text` where a key may start, because its window is there.
    pub fn search(&self, text: &[u8], mut visit: impl FnMut(usize, u16)) {
        // The windows that cover a probe start up to three bytes before it.
        let mut look_around = |probe: usize| {
            for at in probe.saturating_sub(PROBE - 1)..=probe {
                let may_be_window = |window| self.slots[window_slot(window)] & IS_WINDOW != 0;
                if text[at..].first_chunk().is_none_or(may_be_window)
                    && let Some(keys) = text[at..]
                        .first_chunk()
                        .and_then(|it: &[u8; WINDOW]| self.by_window.get(it))
                {
                    keys.iter()
                        .filter(|(_, offset)| *offset <= at)
                        .for_each(|&(key, offset)| visit(at - offset, key));
                }
            }
        };
        let mut look_into = |start: usize, group: &[u8]| {
            for (probe, at) in group.as_chunks().0.iter().zip((start..).step_by(PROBE)) {
                if self.slots[probe_slot(probe)] & IS_PROBE != 0 {
                    look_around(at);
                }
            }
        };
        let (groups, rest) = text.as_chunks::<GROUP>();
        let mut suspects = [0; ROUND];
        for (round, groups) in groups.chunks(ROUND).enumerate() {
            let count = list_suspects(&self.slots, groups, &mut suspects);
            for &index in &suspects[..count] {
                let index = usize::from(index);
                look_into((round * ROUND + index) * GROUP, &groups[index]);
            }
        }
        look_into(text.len() - rest.len(), rest);
    }
}

/// Lists the groups in which some probe may be a key's, and counts them.
///
/// A branch here would be mispredicted at every suspect. So each index is written down, and is
/// overwritten by the next unless it is a suspect's.
#[inline(never)]
fn list_suspects(slots: &Slots, groups: &[[u8; GROUP]], suspects: &mut [u8; ROUND]) -> usize {
    let mut count = 0;
    for (index, group) in groups.iter().enumerate() {
        suspects[count % ROUND] = index as u8;
        let any = group.as_chunks().0.iter().fold(0, |any, probe| any | slots[probe_slot(probe)]);
        count += usize::from(any & IS_PROBE);
    }
    count
}

fn probe_slot(probe: &[u8; PROBE]) -> usize {
    slot(probe, SLOT_BITS)
}

/// The multiplier's low byte is zero, so the byte after the window has no effect.
fn window_slot(window: &[u8; WINDOW + 1]) -> usize {
    (u64::from_le_bytes(*window).wrapping_mul(0x9e37_79b9_7f4a_7d00) >> (u64::BITS - SLOT_BITS))
        as usize
}
