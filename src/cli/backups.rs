//! Tells the backup that `--in-place=SUFFIX` has left from a log of its own, such as a rotated one.
//!
//! The suffix is not known, and the binaries may be gone. So the two texts are compared: they must
//! differ only in lines with addresses, and there the rewritten one must have gained names.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::HashSet;

use crate::symbols::archive::peek;
use crate::util::compression::Compression;
use crate::util::limits;

/// An address or an offset has at least so many digits.
const DIGITS: usize = 3;

/// Whether `path` is the backup of one of `logs`.
pub fn is_backup(path: &Path, logs: &HashSet<&Path>) -> bool {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else { return false };
    name.char_indices().skip(1).any(|(at, _)| {
        let (rewritten, suffix) = (path.with_file_name(&name[..at]), &name[at..]);
        // A number is that of another run.
        suffix.contains(|it: char| !it.is_ascii_digit() && !".-_".contains(it))
            && logs.contains(&*rewritten)
            && is_original_of(path, &rewritten).unwrap_or(false)
    })
}

fn is_original_of(original: &Path, rewritten: &Path) -> io::Result<bool> {
    let (mut original, mut rewritten) = (text_of(original)?, text_of(rewritten)?);
    // The lines since the last that both texts have.
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let mut next = line(&mut rewritten)?;
    let mut has_gained = false;
    loop {
        let own = line(&mut original)?;
        if own != next || !before.is_empty() {
            if numbers(&own).next().is_some() && before.len() < limits::HELD_BYTES as usize {
                before.extend(own);
                continue;
            }
            while next != own && !next.is_empty() && after.len() < 4 * limits::HELD_BYTES as usize {
                after.extend(std::mem::replace(&mut next, line(&mut rewritten)?));
            }
            if next != own || before.is_empty() || !keeps_addresses(&before, &after) {
                return Ok(false);
            }
            has_gained |= has_new_name(&before, &after);
            before.clear();
            after.clear();
        }
        if own.is_empty() {
            return Ok(has_gained);
        }
        next = line(&mut rewritten)?;
    }
}

fn has_new_name(before: &[u8], after: &[u8]) -> bool {
    let known: HashSet<&[u8]> = names(before).collect();
    names(after).any(|name| !known.contains(name))
}

/// A rewritten frame keeps its address, though it may lose its offset in a module.
fn keeps_addresses(before: &[u8], after: &[u8]) -> bool {
    let kept: HashSet<&[u8]> = numbers(after).collect();
    ByteSlice::lines(before).all(|line| {
        let head = line.split_once_str("+").map_or(line, |(head, _)| head);
        numbers(head).filter(|it| it.starts_with(b"0x")).all(|it| kept.contains(it))
    })
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_number(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"0x");
    digits.unwrap_or(word).iter().all(u8::is_ascii_hexdigit) && word.iter().any(u8::is_ascii_digit)
}

fn numbers(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(text).filter(|word| is_number(word) && word.len() >= DIGITS)
}

fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(text).filter(|word| !is_number(word))
}

/// The next line with its ending, or nothing at the end.
fn line(text: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    text.take(limits::LINE_BYTES as u64).read_until(b'\n', &mut line)?;
    Ok(line)
}

fn text_of(path: &Path) -> io::Result<impl BufRead + use<>> {
    let (head, file) = peek(File::open(path)?, 8)?;
    let bytes = match Compression::of(&head) {
        Some(compression) => compression.decoder(file)?,
        None => Box::new(file),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::new(text))
}
