//! Short names for the searches that formats make in a line.

use memchr::{memchr_iter, memmem};

const FEW_WORDS: usize = 32;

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
        // Setting `memmem` up takes longer than looking for a few words in one line.
        match text.as_ref() {
            text @ &[first, ..] if text.len() <= FEW_WORDS => {
                memchr_iter(first, self).find(|&at| self[at..].starts_with(text))
            }
            text => memmem::find(self, text),
        }
    }

    fn cut_at(&self, text: impl AsRef<[u8]>) -> Option<(&[u8], &[u8])> {
        let text = text.as_ref();
        self.position_of(text).map(|at| (&self[..at], &self[at + text.len()..]))
    }
}
