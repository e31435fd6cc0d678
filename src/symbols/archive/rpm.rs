//! RPM packages: a lead, two headers, and a compressed cpio archive.

use std::io::{self, Read};

use foldhash::HashMap;

use super::budget::Budget;
use super::digest::PayloadDigest;
use super::entry::{Content, Exactly, OnEntry, damaged, read_bounded, skip_rest};
use crate::util::limits;
use crate::util::number::parse;

const LEAD_BYTES: u64 = 96;
/// The tags of a header's entries.
const SIZES: u64 = 1028;
const MODES: u64 = 1030;
const INODES: u64 = 1096;
const FOLDER_INDEXES: u64 = 1116;
const BASE_NAMES: u64 = 1117;
const FOLDER_NAMES: u64 = 1118;
const LONG_SIZES: u64 = 5008;
/// SHA-256 of the payload as it was packed, and of the same without compression.
const PAYLOAD_DIGESTS: [u64; 2] = [5092, 5097];
/// In the signature.
const MD5: u64 = 1004;
/// The parts of a file's mode.
const TYPE_BITS: u64 = 0o170_000;
const REGULAR: u64 = 0o100_000;
const LINK: u64 = 0o120_000;
/// So many names of one file are kept until its content comes.
const HARD_LINKS: usize = 50;

/// A table of tags, each of which points to its values.
pub struct Header {
    start: [u8; 16],
    index: Vec<u8>,
    values: Vec<u8>,
}

/// What cpio says of a member.
struct CpioHeader {
    name: Vec<u8>,
    inode: u64,
    mode: u64,
    size: u64,
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Skips what fills a part of `size` bytes up to a multiple of `alignment`.
fn skip_padding(reader: &mut dyn Read, size: u64, alignment: u64) -> io::Result<()> {
    skip_rest(Exactly(reader, size.wrapping_neg() % alignment))
}

impl Header {
    /// Reads up to the start of the payload.
    pub fn of_package(reader: &mut dyn Read) -> io::Result<(Self, Option<PayloadDigest>)> {
        skip_rest(Exactly(&mut *reader, LEAD_BYTES))?;
        let signature = Self::read(reader)?;
        skip_padding(reader, signature.values.len() as u64, 8)?;
        let header = Self::read(reader)?;
        let digest = header.digest(&signature);
        Ok((header, digest))
    }

    fn digest(&self, signature: &Self) -> Option<PayloadDigest> {
        let texts = PAYLOAD_DIGESTS.iter().flat_map(|&tag| self.texts(tag));
        let sums: Vec<_> =
            texts.filter(|it| it.len() == 64).filter_map(|it| hex::decode(it).ok()).collect();
        if !sums.is_empty() {
            return Some(PayloadDigest::sha256(sums));
        }
        let sum = signature.find(MD5).0.get(..16)?;
        Some(PayloadDigest::md5(&[&self.start, &self.index, &self.values], sum))
    }

    fn read(reader: &mut dyn Read) -> io::Result<Self> {
        let mut start = [0; 16];
        reader.read_exact(&mut start)?;
        if !start.starts_with(b"\x8e\xad\xe8") {
            return Err(damaged("a header is missing"));
        }
        let mut part = |size| read_bounded(&mut *reader, size, limits::ARCHIVE_HEADER_BYTES);
        Ok(Self {
            start,
            index: part(16 * big_endian(&start[8..12]))?,
            values: part(big_endian(&start[12..]))?,
        })
    }

    /// Where the values of `tag` start, and how many there are.
    fn find(&self, tag: u64) -> (&[u8], usize) {
        let entry = self.index.chunks_exact(16).find(|entry| big_endian(&entry[..4]) == tag);
        if let Some(entry) = entry
            && let Some(values) = self.values.get(big_endian(&entry[8..12]) as usize..)
        {
            return (values, big_endian(&entry[12..]).min(limits::MEMBERS) as usize);
        }
        (&[], 0)
    }

    fn numbers(&self, tag: u64, width: usize) -> Vec<u64> {
        let (values, count) = self.find(tag);
        values.chunks_exact(width).take(count).map(big_endian).collect()
    }

    fn texts(&self, tag: u64) -> Vec<&[u8]> {
        let (values, count) = self.find(tag);
        values.split(|&byte| byte == 0).take(count).collect()
    }

    /// Gives the record of a file by its number, once for each file.
    fn records(&self) -> impl FnMut(usize) -> Option<CpioHeader> {
        let sizes = [self.numbers(LONG_SIZES, 8), self.numbers(SIZES, 4)].concat();
        let modes = self.numbers(MODES, 2);
        let inodes = self.numbers(INODES, 4);
        let in_folders = self.numbers(FOLDER_INDEXES, 4);
        let folders = self.texts(FOLDER_NAMES);
        let names = self.texts(BASE_NAMES);
        // How many names of each inode are still to come.
        let mut links: HashMap<u64, u64> = HashMap::default();
        for &inode in &inodes {
            *links.entry(inode).or_default() += 1;
        }
        move |file| {
            let (inode, mode) = (*inodes.get(file)?, *modes.get(file)?);
            let left = links.get_mut(&inode)?;
            *left = left.checked_sub(1)?;
            let has_content =
                mode & TYPE_BITS == LINK || (mode & TYPE_BITS == REGULAR && *left == 0);
            let name = [*folders.get(*in_folders.get(file)? as usize)?, names.get(file)?].concat();
            Some(CpioHeader {
                name,
                inode,
                mode,
                size: if has_content { *sizes.get(file)? } else { 0 },
            })
        }
    }
}

/// Reads the unpacked payload of the package that has `header`.
pub fn read(
    header: &Header,
    reader: &mut dyn Read,
    budget: &Budget,
    on_entry: OnEntry<'_>,
) -> io::Result<()> {
    let mut records = header.records();
    // Of the names of one file, only the last comes with its content.
    let mut earlier: Vec<(u64, Vec<u8>)> = Vec::new();
    while let Some(CpioHeader { name, inode, mode, size }) = next_record(reader, &mut records)? {
        budget.expect(size)?;
        budget.add_member(name.len())?;
        let mut content = Exactly(&mut *reader, size);
        earlier.retain(|(own, _)| *own == inode);
        match mode & TYPE_BITS {
            LINK => {
                let target = read_bounded(&mut content, size, limits::PATH_BYTES as u64)?;
                on_entry(&name, 0, Content::Link(&target))?;
            }
            REGULAR if size == 0 && earlier.len() < HARD_LINKS => earlier.push((inode, name)),
            REGULAR => {
                on_entry(&name, size, Content::File(&mut content))?;
                for (_, other) in earlier.drain(..) {
                    on_entry(&other, 0, Content::HardLink(&name))?;
                }
            }
            _ => {}
        }
        skip_rest(content)?;
        skip_padding(reader, size, 4)?;
    }
    Ok(())
}

fn next_record(
    reader: &mut dyn Read,
    records: &mut impl FnMut(usize) -> Option<CpioHeader>,
) -> io::Result<Option<CpioHeader>> {
    let mut take = |size| read_bounded(&mut *reader, size, limits::PATH_BYTES as u64);
    let number = |fields: &[u8], at: usize| {
        parse(&fields[8 * at..][..8], 16).ok_or_else(|| damaged("a member's header is wrong"))
    };
    match &take(6)?[..] {
        // For files of 4 GiB, and since RPM 6, only the package's header describes a member.
        b"07070X" => records(number(&take(10)?, 0)? as usize)
            .map(Some)
            .ok_or_else(|| damaged("a member is not listed")),
        b"070701" | b"070702" => {
            let fields = take(13 * 8)?;
            let length = number(&fields, 11)?;
            let mut name = take((length + 2).next_multiple_of(4) - 2)?;
            name.truncate(length.saturating_sub(1) as usize);
            let record = CpioHeader {
                name,
                inode: number(&fields, 0)?,
                mode: number(&fields, 1)?,
                size: number(&fields, 6)?,
            };
            Ok((record.name != b"TRAILER!!!").then_some(record))
        }
        _ => {
            Err(io::Error::other("its files are packed in a way that is not read; unpack it first"))
        }
    }
}
