//! Short names for the searches that formats make in a line.

use memchr::memmem;

pub trait Search {
    fn position_of(&self, text: impl AsRef<[u8]>) -> Option<usize>;

    /// What comes before the first `text`, and what comes after it.
    fn cut_at(&self, text: impl AsRef<[u8]>) -> Option<(&[u8], &[u8])>;

    fn holds(&self, text: impl AsRef<[u8]>) -> bool {
        self.position_of(text).is_some()
    }
}

impl Search for [u8] {
    /// For a short line this skips the set-up that `bstr`'s `find` always pays for.
    fn position_of(&self, text: impl AsRef<[u8]>) -> Option<usize> {
        memmem::find(self, text.as_ref())
    }

    fn cut_at(&self, text: impl AsRef<[u8]>) -> Option<(&[u8], &[u8])> {
        let text = text.as_ref();
        self.position_of(text).map(|at| (&self[..at], &self[at + text.len()..]))
    }
}
