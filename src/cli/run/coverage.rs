//! Watches a log's bytes for what the filter can only copy. A gate must not take that for a log without crashes.

use std::io::{self, Read};

use crate::cli::magic::{HEAD_BYTES, UNMARKED_UTF16, WideText, why_unread};
use crate::util::encoding::marked_utf16;

#[derive(Default)]
pub struct Coverage {
    head: Vec<u8>,
    wide: WideText,
    /// It has more than blanks and line endings.
    pub has_text: bool,
}

impl Coverage {
    /// `log`, as it passes by.
    pub fn watching(&mut self, log: impl Read) -> impl Read {
        Observed { log, coverage: self }
    }

    /// Why the log, or a part of it, has not been read as text.
    pub fn gap(&self) -> Option<String> {
        let is_wide = self.wide.is_found && marked_utf16(&self.head).is_none();
        why_unread(&self.head)
            .or_else(|| is_wide.then(|| format!("a part of it is {UNMARKED_UTF16}")))
    }
}

struct Observed<'a, R> {
    log: R,
    coverage: &'a mut Coverage,
}

impl<R: Read> Read for Observed<'_, R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let count = self.log.read(room)?;
        let (coverage, bytes) = (&mut *self.coverage, &room[..count]);
        coverage.head.extend(bytes.iter().take(HEAD_BYTES - coverage.head.len()));
        coverage.has_text = coverage.has_text || bytes.iter().any(u8::is_ascii_graphic);
        coverage.wide.see(bytes);
        Ok(count)
    }
}
