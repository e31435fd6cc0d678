//! Untrusted bytes as text that is safe to print, and paths as any host writes them.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::util::limits;

/// `bytes` with control characters spelled out, so that they can neither end a line nor
/// drive a terminal.
pub fn printable(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = &bytes[..bytes.len().min(limits::NAME_BYTES)];
    let text = String::from_utf8_lossy(bytes);
    let plain_ascii = bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    if plain_ascii {
        return text;
    }
    let mut spelled = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            spelled.extend(character.escape_default());
        } else {
            spelled.push(character);
        }
    }
    spelled.into()
}

/// CI runners obey these marks anywhere in a line.
pub fn without_commands(text: &str) -> String {
    text.replace("##[", "# #[").replace("##vso[", "# #vso[")
}

/// The last component of a Unix or Windows path.
pub fn base_name(path: &[u8]) -> &[u8] {
    memchr::memrchr2(b'/', b'\\', path).map_or(path, |slash| &path[slash + 1..])
}

/// Whether `path` starts with a drive or a share.
pub fn is_windows_path(path: &[u8]) -> bool {
    matches!(path, [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic())
        || path.starts_with(br"\\")
}

/// Whether this host could take `path` for a network share or a device. Even to ask whether such a
/// file exists is to connect, and Windows then offers the user's credentials to that machine.
pub fn may_leave_machine(path: &[u8]) -> bool {
    cfg!(windows)
        && match path {
            [b'\\', b'\\', b'?', b'\\', _drive, b':', b'\\', ..] => false,
            _ => matches!(path, [b'\\' | b'/', b'\\' | b'/' | b'?', ..]),
        }
}

/// Whether `path` is absolute on the host that wrote it.
pub fn is_absolute(path: &[u8]) -> bool {
    path.starts_with(b"/") || is_windows_path(path)
}

/// Whether `glob` matches all of `text`. In it, `*` stands for any bytes.
pub fn matches_glob(glob: &str, text: &[u8]) -> bool {
    // A name is tried on long lists, and most of their globs differ from it at once.
    if glob.as_bytes().first().is_some_and(|first| *first != b'*' && Some(first) != text.first()) {
        return false;
    }
    let Some((start, rest)) = glob.split_once('*') else { return glob.as_bytes() == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner =
        text.strip_prefix(start.as_bytes()).and_then(|text| text.strip_suffix(end.as_bytes()));
    let mut parts = middle.split('*').filter(|part| !part.is_empty());
    inner.is_some_and(|inner| {
        parts.try_fold(inner, |text, part| Some(text.split_once_str(part)?.1)).is_some()
    })
}

/// `count` and the noun, in the plural where it must be.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable(b"a\n::error\x1b[2J"), r"a\n::error\u{1b}[2J");
        assert_eq!(printable("größe\u{9b}".as_bytes()), r"größe\u{9b}");
    }
}
