//! Sparse files in pax archives, as GNU tar and bsdtar write them. The tar crate reads only those
//! of GNU's older format.
//!
//! Only the pieces between the holes are stored. Their *map* gives the offset and the length of
//! each. It is in the member's extended header, or since version 1.0 before the first piece.

use std::io::{self, Read};

use bstr::ByteSlice;
use tar::Entry;

use super::entry::{damaged, read_bounded};
use crate::util::limits;
use crate::util::number::parse;

const BLOCK_BYTES: u64 = 512;

pub struct PaxSparse {
    /// The member's own name is made up, so that a tar that knows no better overwrites nothing.
    pub name: Option<Vec<u8>>,
    /// With the holes.
    pub size: u64,
    /// `None` if it comes before the first piece.
    map: Option<Vec<u64>>,
}

fn wrong_map() -> io::Error {
    damaged("the map of a sparse file is wrong")
}

fn number(digits: &[u8]) -> io::Result<u64> {
    parse(digits, 10).ok_or_else(wrong_map)
}

impl PaxSparse {
    /// `None` for an ordinary member.
    pub fn of(entry: &mut Entry<'_, impl Read>) -> io::Result<Option<Self>> {
        let (mut name, mut size) = (None, None);
        let mut map = Vec::new();
        let mut is_in_header = true;
        for field in entry.pax_extensions()?.into_iter().flatten().flatten() {
            let value = field.value_bytes();
            match field.key_bytes().strip_prefix(b"GNU.sparse.").unwrap_or_default() {
                b"name" => name = Some(value.to_vec()),
                b"size" | b"realsize" => size = Some(number(value)?),
                b"major" => is_in_header = value == b"0",
                b"map" | b"offset" | b"numbytes" => {
                    for digits in value.split_str(",") {
                        map.push(number(digits)?);
                    }
                }
                _ => {}
            }
        }
        Ok(size.map(|size| Self { name, size, map: is_in_header.then_some(map) }))
    }

    /// The file with its holes, given what the member stores.
    pub fn content(self, mut stored: impl Read) -> io::Result<impl Read> {
        let map = match self.map {
            Some(map) => map,
            None => read_map(&mut stored)?,
        };
        let mut runs = Vec::new();
        let mut end = 0;
        for &[offset, length] in map.as_chunks().0.iter().chain([&[self.size, 0]]) {
            runs.push((offset.checked_sub(end).ok_or_else(wrong_map)?, length));
            end = offset.checked_add(length).ok_or_else(wrong_map)?;
        }
        runs.reverse();
        Ok(WithHoles { stored, runs })
    }
}

/// The number of pieces and then the map, with a line for each number, in whole blocks.
fn read_map(stored: &mut impl Read) -> io::Result<Vec<u64>> {
    let (mut numbers, mut digits) = (Vec::new(), Vec::new());
    for _ in 0..limits::ARCHIVE_HEADER_BYTES / BLOCK_BYTES {
        for byte in read_bounded(&mut *stored, BLOCK_BYTES, BLOCK_BYTES)? {
            if byte != b'\n' {
                digits.push(byte);
                continue;
            }
            numbers.push(number(&std::mem::take(&mut digits))?);
            if numbers.len() as u64 > numbers[0].saturating_mul(2) {
                numbers.remove(0);
                return Ok(numbers);
            }
        }
    }
    Err(wrong_map())
}

struct WithHoles<R> {
    stored: R,
    /// What is left of each hole and of the piece after it, with the next one last.
    runs: Vec<(u64, u64)>,
}

impl<R: Read> Read for WithHoles<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while self.runs.pop_if(|run| *run == (0, 0)).is_some() {}
        let Some((hole, piece)) = self.runs.last_mut() else { return Ok(0) };
        let is_hole = *hole > 0;
        let left = if is_hole { hole } else { piece };
        let count = (*left).min(room.len() as u64) as usize;
        if is_hole {
            room[..count].fill(0);
        } else {
            self.stored.read_exact(&mut room[..count])?;
        }
        *left -= count as u64;
        Ok(count)
    }
}
