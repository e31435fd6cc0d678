//! Finds keys of seven bytes or more while looking at only every fourth position of the text.
//!
//! Each key is known by its *window*, the seven bytes of it that are rarest at the start of this log.
//! The text is cut into *probes* of four bytes, and wherever a window lies it covers one of them. One
//! table look-up says whether a probe occurs in any window, and few do. Around those that may,
//! a second look-up tests whole windows, and only then is anything compared.

use foldhash::HashMap;

use super::sample::{RunCounts, slot};

const PROBE: usize = 4;
pub const WINDOW: usize = 2 * PROBE - 1;
/// The bytes whose probes are judged together.
const GROUP: usize = 8 * PROBE;
/// The bytes that go through one test before any goes on to the next.
const ROUND: usize = 1024;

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
        let mut look_up = |at: usize| {
            let keys = text[at..].first_chunk::<WINDOW>().and_then(|it| self.by_window.get(it));
            for &(key, offset) in keys.into_iter().flatten().filter(|(_, offset)| *offset <= at) {
                visit(at - offset, key);
            }
        };
        let slot_of = |probe| self.slots[probe_slot(probe)];
        let is_window = |window| self.slots[window_slot(window)] & IS_WINDOW != 0;
        let (mut groups, mut probes, mut windows) =
            ([0; ROUND / GROUP], [0; ROUND / PROBE], [0; ROUND]);
        // The four windows from `at` on all cover the probe that starts here.
        let probe_after = |at: usize| at + PROBE - 1;
        let length = text.len().saturating_sub(2 * PROBE + 2) / GROUP * GROUP;
        for start in (0..length).step_by(ROUND) {
            let round = &text[probe_after(start)..probe_after(length.min(start + ROUND))];
            let round = round.as_chunks::<GROUP>().0;
            let tested = round.iter().map(|group| {
                group.as_chunks().0.iter().fold(0, |any, it| any | slot_of(it)) & IS_PROBE != 0
            });
            let tested = sift(tested.enumerate(), &mut groups).flat_map(|group| {
                let own = round[group].as_chunks().0.iter().enumerate();
                own.map(move |(index, probe)| {
                    (group * GROUP + index * PROBE, slot_of(probe) & IS_PROBE != 0)
                })
            });
            let tested = sift(tested, &mut probes).flat_map(|first| {
                (first..)
                    .zip(text[start + first..][..PROBE + WINDOW].array_windows().map(is_window))
            });
            sift(tested, &mut windows).for_each(|at| look_up(start + at));
        }
        (length..text.len())
            .filter(|&at| text[at..].first_chunk().is_none_or(is_window))
            .for_each(look_up);
    }
}

/// The numbers that have passed their test. `room` is large enough for all.
///
/// A branch on the test would be mispredicted at every one that passes. So each number is written down,
/// and is overwritten by the next unless it has passed.
#[inline(always)]
fn sift<const ROOM: usize>(
    tested: impl Iterator<Item = (usize, bool)>,
    room: &mut [u16; ROOM],
) -> impl Iterator<Item = usize> {
    let count = tested.fold(0, |count, (number, passes)| {
        room[count % ROOM] = number as u16;
        count + usize::from(passes)
    });
    room[..count].iter().map(|&number| number.into())
}

fn probe_slot(probe: &[u8; PROBE]) -> usize {
    slot(probe, SLOT_BITS)
}

/// The multiplier's low byte is zero, so the byte after the window has no effect.
fn window_slot(window: &[u8; WINDOW + 1]) -> usize {
    (u64::from_le_bytes(*window).wrapping_mul(0x9e37_79b9_7f4a_7d00) >> (u64::BITS - SLOT_BITS))
        as usize
}
