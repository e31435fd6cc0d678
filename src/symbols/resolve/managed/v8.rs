//! What V8 puts into the names of its code, and what it gets wrong in its line records.
//!
//! Node 20 and 22 overwrite the start of the path that goes with each line in a jitdump. The line
//! is still used if the rest of the path matches the function's own script, and no other script in
//! the dump. A path that is no longer than the overwritten part therefore gets no lines.

use bstr::ByteSlice;
use foldhash::HashMap;

const KINDS: [&str; 6] =
    ["JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:"];
/// Node 20 and 22 free a script's path before they write it, and the allocator reuses this much.
const OVERWRITTEN_BYTES: usize = 16;

/// `JS:*run /src/a.js:35:13`, where the place is that of the function's definition.
pub struct Name<'a> {
    pub function: &'a [u8],
    pub script: &'a [u8],
    pub line: &'a [u8],
}

impl<'a> Name<'a> {
    pub fn read(name: &'a [u8]) -> Option<Self> {
        if !KINDS.iter().any(|kind| name.starts_with(kind.as_bytes())) {
            return None;
        }
        let without_number = |text: &'a [u8]| {
            let is_number = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
            text.rsplit_once_str(":").filter(|(_, number)| is_number(number))
        };
        let (head, line) = without_number(without_number(name)?.0)?;
        // Both the function and the path may hold blanks.
        let blank = head.find(" /").or_else(|| head.rfind_byte(b' '))?;
        Some(Self { function: &head[..blank], script: &head[blank + 1..], line })
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self.function, [.., b':'] | [.., b':', b'*' | b'~' | b'^' | b'+'])
    }
}

/// A dump's scripts by the part of their paths that survives. `None` where two share it.
#[derive(Default)]
pub struct Scripts<'a>(HashMap<&'a [u8], Option<&'a [u8]>>);

impl<'a> Scripts<'a> {
    pub fn add(&mut self, script: &'a [u8]) {
        if let Some(tail) = tail(script) {
            self.0.entry(tail).or_insert(Some(script)).take_if(|known| *known != script);
        }
    }

    pub fn is_told_apart(&self, script: &[u8]) -> bool {
        tail(script).and_then(|tail| self.0.get(tail)).is_some_and(Option::is_some)
    }
}

fn tail(path: &[u8]) -> Option<&[u8]> {
    path.get(OVERWRITTEN_BYTES..).filter(|tail| !tail.is_empty())
}

/// Whether `path`, read up to the first NUL, is what V8 meant to write. What overwrites a path
/// starts with a pointer, so it has a NUL early on.
pub fn is_whole(path: &[u8], script: Option<&[u8]>) -> bool {
    path.len() >= OVERWRITTEN_BYTES || Some(path) == script
}

/// Whether `bytes` start with `script` and a NUL, but for the part that is overwritten.
pub fn starts_with_remains(bytes: &[u8], script: &[u8]) -> bool {
    bytes.get(script.len()) == Some(&0) && tail(&bytes[..script.len()]) == tail(script)
}
