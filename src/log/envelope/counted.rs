//! The values of journald's export format, which may have their length before them.

/// A value whose length has to be written anew when it changes. Its places count from its entry's start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CountedValue {
    /// Where its field's name ends.
    pub name_end: usize,
    pub start: usize,
    pub length: usize,
}

impl CountedValue {
    /// What stands between the name and a value of `length` bytes.
    pub fn header(&self, length: u64, has_line_feed: bool) -> Vec<u8> {
        if self.start == self.name_end + "=".len() && !has_line_feed {
            return b"=".into();
        }
        [&b"\n"[..], &length.to_le_bytes()].concat()
    }
}
