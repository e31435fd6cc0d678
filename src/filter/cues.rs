//! Which formats have a cue in a line.
//!
//! Every line near a trace comes through here. An automaton would wait on each byte's
//! transition, so three table look-ups a byte pick out where a cue may start instead.

const WINDOW: usize = 3;
const BUCKETS: usize = u64::BITS as usize;

pub struct Cues {
    /// For each byte and each place in a window, the buckets with a cue that allows it there.
    allowed: Box<[[u64; WINDOW + 1]; 256]>,
    /// Each cue with its format.
    buckets: Vec<Vec<(&'static [u8], usize)>>,
}

impl Cues {
    pub fn new(by_dialect: impl Iterator<Item = &'static [&'static str]>) -> Self {
        let mut this =
            Self { allowed: Box::new([[0; WINDOW + 1]; 256]), buckets: vec![Vec::new(); BUCKETS] };
        let cues = by_dialect
            .zip(0..)
            .flat_map(|(cues, format)| cues.iter().map(move |cue| (cue.as_bytes(), format)));
        let mut cues: Vec<_> = cues.collect();
        // A short cue allows any byte after it, so it gets a bucket that few others share.
        cues.sort_by_key(|&(cue, _)| (cue.len().min(WINDOW), cue));
        let window = |cue: &'static [u8]| &cue[..cue.len().min(WINDOW)];
        let groups: Vec<_> = cues.chunk_by(|one, other| window(one.0) == window(other.0)).collect();
        for (group, number) in groups.iter().zip(0..) {
            let bucket =
                if number < BUCKETS { number } else { BUCKETS - 1 - number % (BUCKETS / 2) };
            this.buckets[bucket].extend_from_slice(group);
            for place in 0..WINDOW {
                let bytes = group[0].0.get(place).map_or(0..=255, |&byte| byte..=byte);
                bytes.for_each(|byte| this.allowed[usize::from(byte)][place] |= 1 << bucket);
            }
        }
        this
    }

    /// Sets `cued[format]` for each format that has a cue in `line`.
    pub fn mark(&self, line: &[u8], cued: &mut [bool]) {
        let (mut after_one, mut after_two) = (0, 0);
        for (end, &byte) in line.iter().enumerate() {
            let [first, second, third, _] = self.allowed[usize::from(byte)];
            if after_two & third != 0 {
                self.confirm(after_two & third, &line[end - 2..], cued);
            }
            (after_one, after_two) = (first, after_one & second);
        }
        self.confirm(after_two, &line[line.len().saturating_sub(2)..], cued);
        self.confirm(after_one, &line[line.len().saturating_sub(1)..], cued);
    }

    fn confirm(&self, mut buckets: u64, rest: &[u8], cued: &mut [bool]) {
        while buckets != 0 {
            for &(cue, format) in &self.buckets[buckets.trailing_zeros() as usize] {
                cued[format] |= cue.len() <= rest.len()
                    && cue.iter().zip(rest).all(|(one, other)| one == other);
            }
            buckets &= buckets - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    #[test]
    fn finds_what_a_search_for_each_cue_finds() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut word = |lengths| -> String {
            (0..random.usize(lengths)).map(|_| random.char('a'..='f')).collect()
        };
        let cues: Vec<&[&str]> = (0..150).map(|_| &*vec![&*word(1..6).leak()].leak()).collect();
        let searcher = super::Cues::new(cues.iter().copied());
        for _ in 0..500 {
            let (line, mut cued) = (word(0..12), vec![false; cues.len()]);
            searcher.mark(line.as_bytes(), &mut cued);
            let expected: Vec<bool> =
                cues.iter().map(|cue| line.as_bytes().contains_str(cue[0])).collect();
            assert_eq!(cued, expected, "{line}");
        }
    }
}
