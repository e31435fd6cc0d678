//! `jit-PID.dump`: records of code that was loaded or moved, and of its lines.
//!
//! Where the JIT has inlined a function, the name is the outer function's, but the line may be the
//! inner one's.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;
use object::{Endian, Endianness};

use super::v8;
use crate::model::frame::Arch;

const LOAD: u32 = 0;
const MOVE: u32 = 1;
const DEBUG_INFO: u32 = 2;
const RECORD_HEADER_BYTES: usize = 16;
/// V8 alone writes this into the header's padding.
const V8_PADDING: u32 = 0xdead_beef;
/// The line addresses of V8 and LLVM count the ELF header that `perf inject` puts before the code.
const LINE_SHIFT: u64 = 0x40;
const SAME_FILE: &[u8] = b"\xff";

/// One function or stub.
#[derive(Clone, Copy)]
pub struct JitCode<'a> {
    pub name: &'a [u8],
    pub lines: Option<JitLines<'a>>,
}

#[derive(Clone, Copy)]
struct RecordFields<'a> {
    rest: &'a [u8],
    endian: Endianness,
}

impl<'a> RecordFields<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn u32(&mut self) -> Option<u32> {
        Some(self.endian.read_u32(self.bytes(4)?.try_into().ok()?))
    }

    fn u64(&mut self) -> Option<u64> {
        Some(self.endian.read_u64(self.bytes(8)?.try_into().ok()?))
    }

    /// What comes before the next NUL. It is not skipped.
    fn text(&self) -> Option<&'a [u8]> {
        Some(&self.rest[..self.rest.find_byte(0)?])
    }

    /// The next record's type and body.
    fn record(&mut self) -> Option<(u32, Self)> {
        let (kind, size, _time) = (self.u32()?, self.u32()?, self.u64()?);
        let rest = self.bytes((size as usize).checked_sub(RECORD_HEADER_BYTES)?)?;
        Some((kind, Self { rest, ..*self }))
    }
}

pub struct Dump<'a> {
    pub arch: Arch,
    is_v8: bool,
    records: RecordFields<'a>,
}

impl<'a> Dump<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let endian = match bytes.first_chunk()? {
            b"DTiJ" => Endianness::Little,
            b"JiTD" => Endianness::Big,
            _ => return None,
        };
        let mut header = RecordFields { rest: &bytes[4..], endian };
        let (_version, size) = (header.u32()?, header.u32()?);
        let (machine, padding) = (header.u32()?, header.u32()?);
        const EM_ARM: u32 = 40;
        Some(Self {
            // Only Arm has addresses that differ from those of the instructions.
            arch: if machine == EM_ARM { Arch::Arm } else { Arch::Other },
            is_v8: padding == V8_PADDING,
            records: RecordFields { rest: bytes.get(size as usize..)?, endian },
        })
    }

    /// Every place that code has had. A process that dies leaves a dump cut short, so
    /// whatever comes before a broken record counts.
    pub fn code(mut self) -> Vec<(Range<u64>, JitCode<'a>)> {
        let mut loader = Loader { is_v8: self.is_v8, ..Loader::default() };
        while let Some((kind, body)) = self.records.record() {
            let _a_short_record_is_skipped = match kind {
                LOAD => loader.load(body),
                MOVE => loader.move_code(body),
                DEBUG_INFO => loader.note_lines(body),
                _ => None,
            };
        }
        for lines in loader.placed.iter_mut().filter_map(|(_, code)| code.lines.as_mut()) {
            lines.is_mendable = lines.script.is_some_and(|own| loader.scripts.is_told_apart(own));
        }
        loader.placed
    }
}

#[derive(Default)]
struct Loader<'a> {
    is_v8: bool,
    placed: Vec<(Range<u64>, JitCode<'a>)>,
    /// The latest entry of `placed` that starts at each address.
    latest: HashMap<u64, usize>,
    /// Line records by the address of the load that is to follow.
    pending: HashMap<u64, RecordFields<'a>>,
    scripts: v8::Scripts<'a>,
}

impl<'a> Loader<'a> {
    fn note_lines(&mut self, mut body: RecordFields<'a>) -> Option<()> {
        self.pending.insert(body.u64()?, body);
        Some(())
    }

    fn load(&mut self, mut body: RecordFields<'a>) -> Option<()> {
        let _process_thread_and_mapping = body.bytes(16)?;
        let (start, size, _index) = (body.u64()?, body.u64()?, body.u64()?);
        let name = body.text()?;
        let is_v8 = self.is_v8;
        let script = v8::Name::read(name).map(|name| name.script);
        if let Some(script) = script {
            self.scripts.add(script);
        }
        let lines = self.pending.remove(&start);
        // LLVM leaves no mark in the header, but its first line is that of the code's first byte.
        let shifted = start.wrapping_add(LINE_SHIFT);
        let first = lines.and_then(|mut record| record.u64().and_then(|_count| record.u64()));
        let origin = if is_v8 || first == Some(shifted) { shifted } else { start };
        let lines =
            lines.map(|record| JitLines { record, origin, is_v8, script, is_mendable: false });
        self.place(start, size, JitCode { name, lines })
    }

    fn move_code(&mut self, mut body: RecordFields<'a>) -> Option<()> {
        let _process_thread_and_mapping = body.bytes(16)?;
        let (from, to, size) = (body.u64()?, body.u64()?, body.u64()?);
        let (_, code) = self.placed[self.latest.remove(&from)?];
        self.place(to, size, code)
    }

    fn place(&mut self, start: u64, size: u64, code: JitCode<'a>) -> Option<()> {
        self.placed.push((start..start.checked_add(size)?, code));
        self.latest.insert(start, self.placed.len() - 1);
        Some(())
    }
}

/// One function's line record, which is read only when a frame lies there.
#[derive(Clone, Copy)]
pub struct JitLines<'a> {
    record: RecordFields<'a>,
    /// The address that the record gives to the code's first byte.
    origin: u64,
    is_v8: bool,
    /// The script that the code's name shows, and whether a damaged path can be known for it.
    script: Option<&'a [u8]>,
    is_mendable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct JitLine<'a> {
    pub file: &'a [u8],
    pub number: u32,
    pub column: u32,
}

impl<'a> JitLines<'a> {
    /// The line at `offset` into the code.
    pub fn at(mut self, offset: u64) -> Option<JitLine<'a>> {
        let mut nearest: Option<(u64, JitLine<'a>)> = None;
        let mut file = None;
        for _ in 0..self.record.u64()? {
            let start = self.record.u64()?.wrapping_sub(self.origin);
            let (number, discriminator) = (self.record.u32()?, self.record.u32()?);
            // V8 sorts its entries, so one that cannot be read spoils only those from there on.
            if self.is_v8 && start > offset {
                break;
            }
            let line = JitLine {
                file: file.insert(self.file(file)?),
                number,
                column: if self.is_v8 { discriminator } else { 0 },
            };
            if start <= offset && nearest.is_none_or(|(best, _)| best <= start) {
                nearest = Some((start, line));
            }
        }
        nearest.map(|(_, line)| line).filter(|line| !line.file.is_empty())
    }

    fn file(&mut self, previous: Option<&'a [u8]>) -> Option<&'a [u8]> {
        let written = self.record.text()?;
        let path = if !self.is_v8 || v8::is_whole(written, self.script) {
            written
        } else {
            let remains = self.record.rest;
            self.script.filter(|own| self.is_mendable && v8::starts_with_remains(remains, own))?
        };
        self.record.bytes(path.len() + 1)?;
        if path == SAME_FILE { previous } else { Some(path) }
    }
}
