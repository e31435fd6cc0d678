//! Finds literals in a line. A general searcher takes longer to set up than a line takes to read.

pub trait Search {
    fn position_of(&self, text: impl AsRef<[u8]>) -> Option<usize>;

    /// What comes before the first `text`, and what comes after it.
    fn cut_at(&self, text: impl AsRef<[u8]>) -> Option<(&[u8], &[u8])>;

    fn holds(&self, text: impl AsRef<[u8]>) -> bool {
        self.position_of(text).is_some()
    }
}

impl Search for [u8] {
    fn position_of(&self, text: impl AsRef<[u8]>) -> Option<usize> {
        first(self, text.as_ref())
    }

    fn cut_at(&self, text: impl AsRef<[u8]>) -> Option<(&[u8], &[u8])> {
        let text = text.as_ref();
        first(self, text).map(|at| (&self[..at], &self[at + text.len()..]))
    }
}

fn first(line: &[u8], text: &[u8]) -> Option<usize> {
    // Blanks, zeros and small letters are everywhere in a log.
    let is_rare = |byte: &u8| !matches!(byte, b' ' | b'0' | b'a'..=b'z');
    let rare = text
        .iter()
        .position(is_rare)
        .or_else(|| text.iter().position(|&byte| byte != b' '))
        .unwrap_or(0);
    let mut candidates = memchr::memchr_iter(*text.get(rare)?, line.get(rare..)?);
    candidates.find(|&at| line.get(at..at + text.len()).is_some_and(|found| found.iter().eq(text)))
}

#[cfg(test)]
mod tests {
    use super::Search;

    #[test]
    fn finds_what_the_general_searcher_finds() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut word = |lengths| -> Vec<u8> {
            (0..random.usize(lengths)).map(|_| b" 0a#"[random.usize(..4)]).collect()
        };
        for _ in 0..5000 {
            let (line, text) = (word(0..20), word(1..4));
            assert_eq!(line.position_of(&text), memchr::memmem::find(&line, &text));
        }
    }
}
