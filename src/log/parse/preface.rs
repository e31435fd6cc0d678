//! What any program may print before its stack: a title, and its build id.

use super::cursor::{Cursor, Words};
use crate::model::frame::BuildId;

/// These lack their first letters, which may be capitals.
pub const TITLES: [&str; 5] = ["acktrace", "tack trace", "tacktrace", "raceback", "all stack"];
#[rustfmt::skip]
pub const BUILD_IDS: [&str; 14] = [
    "build id", "build Id", "build ID", "build-id", "build-ID", "buildId", "buildID",
    "Build id", "Build Id", "Build ID", "Build-id", "Build-ID", "BuildId", "BuildID",
];
/// The lengths of a SHA-1 hash, and of an MD5 hash or a UUID, in hex digits.
const LENGTHS: [usize; 2] = [40, 32];

/// Whether a colon follows such a word, as in `Backtrace:` or `Call stack traceback locations:`.
pub fn announces_stack(line: &[u8]) -> bool {
    // All of them have these letters, which are quick to find.
    Cursor::at_each(line, "ck").any(|cursor| {
        let around = &line[cursor.at.saturating_sub("all sta".len())..];
        let around = &around[..around.len().min(2 * "tack trace".len())];
        TITLES.iter().any(|title| around.has(title)) && cursor.rest().contains(&b':')
    })
}

/// The id in `(version 23.3, build id: 5F3A…)`, `build-id 5f3a…` or `BuildID[sha1]=5f3a…`.
pub fn build_id(line: &[u8]) -> Option<BuildId> {
    let mut cursor = Cursor::at_each(line, "uild").find_map(|mut cursor| {
        cursor.at = cursor.at.checked_sub("b".len())?;
        BUILD_IDS.iter().any(|word| cursor.eat(word)).then_some(cursor)
    })?;
    // These name a module of their own: a frame, a list of libraries, or what `file` says.
    if ["+0x", ".so", "odule ", "ELF "].iter().any(|part| cursor.before().has(part)) {
        return None;
    }
    cursor.eat("[sha1]");
    cursor.take_while(|byte| b" :=".contains(&byte));
    let digits = cursor.take_while(|byte| byte.is_ascii_alphanumeric());
    BuildId::from_hex(digits).filter(|_| LENGTHS.contains(&digits.len()))
}
