//! A build id that a program prints near its stack, without the name of any module.

use bstr::ByteSlice;

use super::cursor::Cursor;
use crate::model::frame::BuildId;

/// The ways to spell it, less the first letter, which may be a capital.
pub const WORDS: [&str; 7] =
    ["uild id", "uild Id", "uild ID", "uild-id", "uild-ID", "uildId", "uildID"];

/// The lengths of a SHA-1 hash, and of an MD5 hash or a UUID, in hex digits.
const LENGTHS: [usize; 2] = [40, 32];

/// The id in `(version 23.3, build id: 5F3A…)`, `build-id 5f3a…` or `BuildID[sha1]=5f3a…`.
pub fn named_in(line: &[u8]) -> Option<BuildId> {
    let mut cursor = Cursor::at_each(line, "uild")
        .find_map(|mut cursor| WORDS.iter().any(|word| cursor.eat(word)).then_some(cursor))?;
    // These name a module of their own: a frame, a list of libraries, or what `file` says.
    if ["+0x", ".so", "ELF "].iter().any(|part| cursor.before().contains_str(part)) {
        return None;
    }
    cursor.eat("[sha1]");
    cursor.take_while(|byte| b" :=".contains(&byte));
    let digits = cursor.take_while(|byte| byte.is_ascii_alphanumeric());
    BuildId::from_hex(digits).filter(|_| LENGTHS.contains(&digits.len()))
}
