//! Minidumps, as Windows, Breakpad, Crashpad and lldb write them.

use std::io;

use bstr::ByteSlice;

use super::elf_core::VDSO;
use super::errors::{damaged_dump, other_processor};
use super::file::DumpFile;
use super::memory::{DumpMemory, Region, Saved};
use super::registers::{PC, RegisterSet, X86_BY_ENCODING};
use super::snapshot::{DumpCause, DumpedModule, DumpedThread, Snapshot};
use crate::model::frame::{Arch, BuildId, ModuleRef};
use crate::util::fields::{swap_guid_fields, u16_at, u32_at, u64_at};
use crate::util::limits;
use crate::util::number::parse;

pub const MAGIC: &[u8] = b"MDMP\x93\xa7";

/// The kinds of stream. The last two are Breakpad's copies of files in `/proc`.
const THREADS: u32 = 3;
const MODULES: u32 = 4;
const MEMORY: u32 = 5;
const EXCEPTION: u32 = 6;
const SYSTEM: u32 = 7;
const MEMORY_64: u32 = 9;
const MISCELLANEOUS: u32 = 15;
const MEMORY_INFO: u32 = 16;
const LINUX_STATUS: u32 = 0x4767_0004;
const LINUX_MAPS: u32 = 0x4767_0009;

/// The size of an entry in the lists of streams, of threads and of modules.
const STREAM_BYTES: usize = 12;
const THREAD_BYTES: usize = 48;
const MODULE_BYTES: usize = 108;

const STACK_OVERFLOW: u32 = 0xc000_00fd;
const ACCESS_VIOLATION: u32 = 0xc000_0005;
/// The codes with which Breakpad and Crashpad mark a dump that was asked for.
const NO_CRASH: [u32; 4] = [0, 0xffff_ffff, 0x0517_a7ed, 0x4350_7378];

struct Minidump<'a> {
    file: &'a DumpFile,
    directory: Vec<u8>,
}

pub fn read(file: DumpFile) -> io::Result<Snapshot> {
    let header = file.bytes(0, 32).ok_or_else(|| cut_short("header"))?;
    let (count, offset) = (u64::from(u32_at(&header, 8)), u64::from(u32_at(&header, 12)));
    let directory = file.bytes(offset, count * STREAM_BYTES as u64);
    let directory = directory.ok_or_else(|| cut_short("list of streams"))?;
    let dump = Minidump { file: &file, directory };

    let system = dump.stream(SYSTEM).ok_or_else(|| cut_short("description of the system"))?;
    // The numbers from 0x8000 on are Breakpad's, for processors and systems that Windows has none for.
    let arch = match u16_at(&system, 0) {
        9 => Arch::X86_64,
        12 | 0x8003 => Arch::Arm64,
        _ => return Err(other_processor()),
    };
    let platform = u32_at(&system, 20);
    let is_windows = platform < 0x8000;
    let is_linux = matches!(platform, 0x8201 | 0x8203);

    let thread_list = dump.stream(THREADS).ok_or_else(|| cut_short("list of threads"))?;
    let mut threads: Vec<DumpedThread> = entries(&thread_list, THREAD_BYTES)
        .take(limits::DUMP_THREADS + 1)
        .filter_map(|entry| dump.thread(u32_at(entry, 0), &entry[40..], arch))
        .collect();
    let mut cause = None;
    if dump.entries_of(EXCEPTION).next().is_some() {
        let exception = dump.stream(EXCEPTION).ok_or_else(|| cut_short("exception"))?;
        cause = cause_of(&exception, is_linux);
        // The list has that thread as it was when it wrote the dump, long after the fault.
        let context = exception.get(160..).unwrap_or_default();
        let crashed = dump.thread(u32_at(&exception, 0), context, arch);
        let crashed = crashed.ok_or_else(|| cut_short("exception"))?;
        threads.retain(|thread| thread.id != crashed.id);
        threads.insert(0, crashed);
    }
    if threads.is_empty() {
        return Err(cut_short("list of threads"));
    }

    let mut modules = dump.modules(is_windows);
    let program = modules.first().map(|it| it.name.name().to_vec()).unwrap_or_default();
    modules.sort_by_key(|module| module.addresses.start);
    let maps = dump.stream(LINUX_MAPS).unwrap_or_default();
    let (mut regions, paths): (Vec<Region>, Vec<&[u8]>) = maps.lines().filter_map(mapping).unzip();
    for module in &mut modules {
        widen(module, &regions, &paths);
    }
    if regions.is_empty() {
        regions = dump.regions();
    }
    let pid = dump.pid();
    let saved = dump.saved(&thread_list);
    let memory = DumpMemory::new(file, saved, regions);
    Ok(Snapshot { arch, program, pid, cause, threads, modules, memory })
}

fn cut_short(part: &str) -> io::Error {
    damaged_dump(&format!("its {part} is missing or cut short"))
}

/// lldb gives a module the size of its first segment, so it is taken to the end of its file's mappings.
fn widen(module: &mut DumpedModule, regions: &[Region], paths: &[&[u8]]) {
    let first = regions.partition_point(|it| it.addresses.start < module.addresses.start);
    let parts = regions.iter().zip(paths).skip(first).take(limits::DUMP_SEGMENTS);
    let own = parts.take_while(|(_, path)| !path.is_empty() && **path == paths[first]);
    if let Some((last, _)) = own.last()
        && regions[first].addresses.start == module.addresses.start
    {
        module.addresses.end = module.addresses.end.max(last.addresses.end);
    }
}

/// A line of `/proc/PID/maps`, with the path of its file.
fn mapping(line: &[u8]) -> Option<(Region, &[u8])> {
    let mut fields = line.splitn_str(6, " ");
    let (start, end) = fields.next()?.split_once_str("-")?;
    let addresses = parse(start, 16)?..parse(end, 16)?;
    let is_executable = fields.next()?.get(2) == Some(&b'x');
    Some((Region { addresses, is_executable }, fields.nth(3).unwrap_or_default().trim_ascii()))
}

fn cause_of(exception: &[u8], is_linux: bool) -> Option<DumpCause> {
    let code = u32_at(exception, 8);
    if is_linux {
        return DumpCause::signal(code, u32_at(exception, 12).cast_signed(), u64_at(exception, 24));
    }
    if NO_CRASH.contains(&code) {
        return None;
    }
    let has_address = code == ACCESS_VIOLATION && u32_at(exception, 32) >= 2;
    Some(DumpCause {
        kind: format!("exception-{code:#010x}"),
        address: has_address.then(|| u64_at(exception, 48)),
        is_overflow: code == STACK_OVERFLOW,
    })
}

/// The entries of a list that starts with their number. Some writers pad that to eight bytes.
fn entries(list: &[u8], size: usize) -> impl Iterator<Item = &[u8]> {
    let count = u32_at(list, 0) as usize;
    let start = if list.len() == count.saturating_mul(size).saturating_add(8) { 8 } else { 4 };
    list.get(start..).unwrap_or_default().chunks_exact(size).take(count)
}

impl Minidump<'_> {
    fn entries_of(&self, kind: u32) -> impl Iterator<Item = &[u8]> {
        self.directory.chunks_exact(STREAM_BYTES).filter(move |entry| u32_at(entry, 0) == kind)
    }

    fn stream(&self, kind: u32) -> Option<Vec<u8>> {
        self.located(&self.entries_of(kind).next()?[4..], u32::MAX)
    }

    /// At most `most` of the bytes that a size and an offset at the start of `location` point to.
    fn located(&self, location: &[u8], most: u32) -> Option<Vec<u8>> {
        self.file.bytes(u32_at(location, 4).into(), u32_at(location, 0).min(most).into())
    }

    /// `location` is that of the thread's `CONTEXT`.
    fn thread(&self, id: u32, location: &[u8], arch: Arch) -> Option<DumpedThread> {
        let context = self.located(location, 512)?;
        let registers = if arch == Arch::Arm64 {
            RegisterSet::read_arm64(context.get(8..)?)?
        } else {
            RegisterSet::read(arch, context.get(0x78..)?, X86_BY_ENCODING.into_iter().chain([PC]))?
        };
        Some(DumpedThread { id, registers })
    }

    /// The program comes first.
    fn modules(&self, is_windows: bool) -> Vec<DumpedModule> {
        let list = self.stream(MODULES).unwrap_or_default();
        let entries = entries(&list, MODULE_BYTES).take(limits::DUMP_MODULES);
        entries.filter_map(|entry| self.module(entry, is_windows)).collect()
    }

    fn module(&self, entry: &[u8], is_windows: bool) -> Option<DumpedModule> {
        let name_at = u64::from(u32_at(entry, 20));
        let length = u32_at(&self.file.bytes(name_at, 4)?, 0).min(limits::PATH_BYTES as u32);
        let wide = self.file.bytes(name_at + 4, length.into())?;
        let path = encoding_rs::UTF_16LE.decode_without_bom_handling(&wide).0;
        let path = match path.trim_end_matches('\0') {
            "[vdso]" | "linux-gate.so" => VDSO,
            path if path.starts_with("[vdso](") => VDSO,
            path => path.as_bytes(),
        };
        let build_id = self.located(&entry[76..], 128).and_then(|record| build_id(&record));
        let start = u64_at(entry, 0);
        let link_time = u32_at(entry, 16);
        Some(DumpedModule {
            addresses: start..start.saturating_add(u32_at(entry, 8).into()),
            name: ModuleRef { build_id, ..ModuleRef::new(path) },
            link_time: (is_windows && link_time != 0).then_some(link_time),
            checksum: u32_at(entry, 12),
        })
    }

    fn pid(&self) -> Option<u32> {
        const HAS_PID: u32 = 1;
        if let Some(info) = self.stream(MISCELLANEOUS)
            && u32_at(&info, 4) & HAS_PID != 0
        {
            return Some(u32_at(&info, 8));
        }
        let status = self.stream(LINUX_STATUS)?;
        let pid = status.lines().find_map(|line| line.strip_prefix(b"Tgid:"))?;
        parse(pid.trim_ascii(), 10)?.try_into().ok()
    }

    fn saved(&self, thread_list: &[u8]) -> Vec<Saved> {
        let piece = |start: u64, size, offset| Saved {
            addresses: start..start.saturating_add(size),
            offset,
        };
        let list = self.stream(MEMORY).unwrap_or_default();
        let stacks = entries(thread_list, THREAD_BYTES).map(|thread| &thread[24..]);
        let mut saved: Vec<Saved> = entries(&list, 16)
            .chain(stacks)
            // In a dump of all memory, a stack has no offset of its own.
            .filter(|entry| u32_at(entry, 12) != 0)
            .map(|entry| piece(u64_at(entry, 0), u32_at(entry, 8).into(), u32_at(entry, 12).into()))
            .collect();
        let list = self.stream(MEMORY_64).unwrap_or_default();
        let mut offset = u64_at(&list, 8);
        for entry in list.chunks_exact(16).skip(1).take(u32_at(&list, 0) as usize) {
            saved.push(piece(u64_at(entry, 0), u64_at(entry, 8), offset));
            offset = offset.saturating_add(u64_at(entry, 8));
        }
        saved
    }

    fn regions(&self) -> Vec<Region> {
        const EXECUTABLE: u32 = 0xf0;
        let list = self.stream(MEMORY_INFO).unwrap_or_default();
        let entries = list.get(u32_at(&list, 0) as usize..).unwrap_or_default();
        let region = |entry: &[u8]| Region {
            addresses: u64_at(entry, 0)..u64_at(entry, 0).saturating_add(u64_at(entry, 24)),
            is_executable: u32_at(entry, 36) & EXECUTABLE != 0,
        };
        entries.chunks_exact((u32_at(&list, 4) as usize).max(48)).map(region).collect()
    }
}

/// The id in a module's CodeView record: a PDB's GUID and age, or an ELF build id.
fn build_id(record: &[u8]) -> Option<BuildId> {
    let id = match record.split_at_checked(4)? {
        (b"LEpB", id) => id.to_vec(),
        (b"RSDS", id) => {
            let mut id = id.get(..20)?.to_vec();
            // A PDB's id is its GUID and its age, both in the order in which they are printed.
            swap_guid_fields(id.first_chunk_mut()?);
            id[16..].reverse();
            id
        }
        _ => return None,
    };
    id.iter().any(|&byte| byte != 0).then_some(BuildId(id))
}
