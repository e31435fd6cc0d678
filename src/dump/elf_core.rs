//! Linux's core files, as the kernel, gdb and qemu-user write them.

use std::io;
use std::ops::Range;

use object::elf;

use super::errors::{damaged_dump, other_processor};
use super::file::DumpFile;
use super::link_map;
use super::memory::{DumpMemory, PAGE_BYTES, Region, Saved};
use super::registers::{OTHER, PC, RegisterSet};
use super::snapshot::{DumpCause, DumpedModule, DumpedThread, Snapshot};
use crate::model::frame::{Arch, ModuleRef};
use crate::symbols::image::Image;
use crate::util::fields::{c_string, u16_at, u32_at, u64_at};
use crate::util::limits;

pub const MAGIC: &[u8] = b"\x7fELF";
/// The kernel's own library has no file, and this is what loaders call it.
pub const VDSO: &[u8] = b"linux-vdso.so.1";

const PROGRAM_HEADER_BYTES: usize = 56;
/// The kinds of program header.
const LOAD: u32 = 1;
const NOTE: u32 = 4;
/// The kinds of note.
const PRSTATUS: u32 = 1;
const PRPSINFO: u32 = 3;
const AUXV: u32 = 6;
const SIGINFO: u32 = 0x5349_4749;
const FILE: u32 = 0x4649_4c45;
/// The keys of the auxiliary vector.
const AT_PHDR: u64 = 3;
const AT_ENTRY: u64 = 9;
const AT_EXECFN: u64 = 31;
const AT_SYSINFO_EHDR: u64 = 33;
/// The order of `user_regs_struct`.
const X86_REGISTERS: [u16; 20] =
    [15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, OTHER, PC, OTHER, OTHER, 7];

pub fn has_magic(head: &[u8]) -> bool {
    // The file's type is `ET_CORE`, in either byte order.
    let order_and_type = head.get(5).zip(head.get(16..18));
    head.starts_with(MAGIC) && matches!(order_and_type, Some((1, [4, 0]) | (2, [0, 4])))
}

fn page_start(address: u64) -> u64 {
    address - address % PAGE_BYTES as u64
}

struct ElfSegment {
    kind: u32,
    is_executable: bool,
    offset: u64,
    address: u64,
    saved_size: u64,
    size: u64,
}

fn segments(table: &[u8]) -> impl Iterator<Item = ElfSegment> {
    table.chunks_exact(PROGRAM_HEADER_BYTES).map(|header| ElfSegment {
        kind: u32_at(header, 0),
        is_executable: u32_at(header, 4) & 1 != 0,
        offset: u64_at(header, 8),
        address: u64_at(header, 16),
        saved_size: u64_at(header, 32),
        size: u64_at(header, 40),
    })
}

#[derive(Default)]
struct CoreNotes {
    threads: Vec<DumpedThread>,
    /// The one that stopped the first thread.
    signal: u32,
    /// The contents of the notes `SIGINFO`, `PRPSINFO`, `AUXV` and `FILE`.
    signal_info: Option<Vec<u8>>,
    process: Vec<u8>,
    auxiliary: Vec<u8>,
    files: Vec<u8>,
}

pub fn read(file: DumpFile) -> io::Result<Snapshot> {
    let header = file.bytes(0, 64).ok_or_else(cut_short)?;
    let arch = match (&header[4..6], elf::Machine(u16_at(&header, 18))) {
        ([2, 1], elf::EM_X86_64) => Arch::X86_64,
        ([2, 1], elf::EM_AARCH64) => Arch::Arm64,
        _ => return Err(other_processor()),
    };
    let table = program_headers(&file, &header)?;
    let mut notes = CoreNotes::default();
    let (mut saved, mut regions) = (Vec::new(), Vec::new());
    let mut room = limits::DUMP_NOTES;
    let mut is_cut = false;
    for segment in segments(&table) {
        let from = |size| segment.address..segment.address.saturating_add(size);
        if segment.kind == LOAD {
            saved.push(Saved { addresses: from(segment.saved_size), offset: segment.offset });
            let (addresses, is_executable) = (from(segment.size), segment.is_executable);
            regions.push(Region { addresses, is_executable });
        } else if segment.kind == NOTE {
            is_cut |= notes.read(&file, &segment, arch, &mut room).is_none();
        }
    }
    if notes.threads.is_empty() {
        return Err(if is_cut { cut_short() } else { damaged_dump("it has no thread of Linux's") });
    }
    let memory = DumpMemory::new(file, saved, regions);
    let (program, modules) = notes.program_and_modules(&memory);
    let info = notes.signal_info.unwrap_or_default();
    let (code, address) = (u32_at(&info, 8).cast_signed(), u64_at(&info, 16));
    let pid = u32_at(&notes.process, 24);
    Ok(Snapshot {
        arch,
        program,
        pid: (pid != 0).then_some(pid),
        cause: DumpCause::signal(notes.signal, code, address),
        threads: notes.threads,
        modules,
        memory,
    })
}

fn cut_short() -> io::Error {
    damaged_dump("it is cut short before its threads' registers")
}

fn program_headers(file: &DumpFile, header: &[u8]) -> io::Result<Vec<u8>> {
    let count = match u16_at(header, 56) {
        // The first section header holds a count that is too large for this field.
        0xffff => u32_at(&file.bytes(u64_at(header, 40), 64).ok_or_else(cut_short)?, 44),
        count => count.into(),
    };
    file.bytes(u64_at(header, 32), u64::from(count) * PROGRAM_HEADER_BYTES as u64)
        .ok_or_else(|| damaged_dump("its list of segments is cut short or too long"))
}

impl CoreNotes {
    /// `None` if they are cut short, or more than `room`.
    fn read(
        &mut self,
        file: &DumpFile,
        segment: &ElfSegment,
        arch: Arch,
        room: &mut usize,
    ) -> Option<()> {
        let mut at = segment.offset;
        let end = at.checked_add(segment.saved_size)?;
        while at < end {
            *room = room.checked_sub(1)?;
            let header = file.bytes(at, 20)?;
            let [name_size, size] = [0, 4].map(|field| u64::from(u32_at(&header, field)));
            let start = at + 12 + name_size.next_multiple_of(4);
            at = start + size.next_multiple_of(4);
            let content = |most: u64| file.bytes(start, size.min(most));
            if !header[12..].starts_with(b"CORE") {
                continue;
            }
            match u32_at(&header, 8) {
                PRSTATUS => self.add_thread(&content(512)?, arch)?,
                PRPSINFO => self.process = content(512)?,
                AUXV => self.auxiliary = content(1024)?,
                FILE if self.files.is_empty() => self.files = content(u64::MAX)?,
                // gdb writes one for each thread.
                SIGINFO if self.signal_info.is_none() => self.signal_info = Some(content(128)?),
                _ => {}
            }
        }
        Some(())
    }

    /// `status` is an `elf_prstatus`.
    fn add_thread(&mut self, status: &[u8], arch: Arch) -> Option<()> {
        let saved = status.get(112..)?;
        let registers = match arch {
            Arch::Arm64 => RegisterSet::read_arm64(saved)?,
            _ => RegisterSet::read(arch, saved, X86_REGISTERS)?,
        };
        if self.threads.is_empty() {
            self.signal = u16_at(status, 12).into();
        }
        if self.threads.len() <= limits::DUMP_THREADS {
            self.threads.push(DumpedThread { id: u32_at(status, 32), registers });
        }
        Some(())
    }

    fn auxiliary(&self, key: u64) -> Option<u64> {
        let entry = self.auxiliary.chunks_exact(16).find(|entry| u64_at(entry, 0) == key)?;
        Some(u64_at(entry, 8))
    }

    fn program_and_modules(&self, memory: &DumpMemory) -> (Vec<u8>, Vec<DumpedModule>) {
        let short_name = c_string(self.process.get(40..56).unwrap_or_default());
        let entry = self.auxiliary(AT_ENTRY).unwrap_or(0);
        let mut modules = mapped_modules(&self.mapped_files(), memory);
        if modules.is_empty()
            && let Some(headers) = self.auxiliary(AT_PHDR)
        {
            let path = self.auxiliary(AT_EXECFN).and_then(|address| memory.path(address));
            let start = page_start(headers);
            modules =
                link_map::modules(memory, path.as_deref().unwrap_or(short_name), start, entry);
        }
        if let Some(vdso) = self.auxiliary(AT_SYSINFO_EHDR).and_then(|at| memory.region(at)) {
            modules.retain(|module| module.addresses.start != vdso.addresses.start);
            let (addresses, name) = (vdso.addresses.clone(), ModuleRef::new(VDSO));
            modules.push(DumpedModule { addresses, name, ..DumpedModule::default() });
        }
        modules.sort_by_key(|module| module.addresses.start);
        for module in &mut modules {
            let head = memory.up_to(module.addresses.start, PAGE_BYTES);
            module.name.build_id = head.and_then(|head| Image::id_in_head(&head));
        }
        let program = modules.iter().find(|module| module.addresses.contains(&entry));
        (program.map_or(short_name, |module| module.name.name()).to_vec(), modules)
    }

    /// The note has a count, the size of a page, three words for each mapping, and then their paths.
    fn mapped_files(&self) -> Vec<MappedPart<'_>> {
        let count = usize::try_from(u64_at(&self.files, 0)).unwrap_or(usize::MAX);
        let rest = self.files.get(16..).unwrap_or_default();
        let (entries, paths) = rest.split_at_checked(count.saturating_mul(24)).unwrap_or_default();
        let part = |(entry, path)| MappedPart {
            addresses: u64_at(entry, 0)..u64_at(entry, 8),
            offset: u64_at(entry, 16).wrapping_mul(u64_at(&self.files, 8)),
            path,
        };
        entries.chunks_exact(24).zip(paths.split(|&byte| byte == 0)).map(part).collect()
    }
}

struct MappedPart<'a> {
    addresses: Range<u64>,
    offset: u64,
    path: &'a [u8],
}

/// The ELF files among the mapped ones that were loaded to be run, and not only to be read.
fn mapped_modules(parts: &[MappedPart<'_>], memory: &DumpMemory) -> Vec<DumpedModule> {
    let mut modules: Vec<DumpedModule> = Vec::new();
    for (place, first) in parts.iter().enumerate().filter(|(_, part)| part.offset == 0) {
        let start = first.addresses.start;
        let name = ModuleRef::new(first.path);
        // Another file may lie in the gap between a module's segments.
        if modules.last().is_some_and(|last| last.addresses.contains(&start) && last.name == name) {
            continue;
        }
        let near = parts[place..].iter().take(limits::DUMP_SEGMENTS);
        let is_own = |part: &&MappedPart<'_>| part.path == first.path;
        let end = match memory.up_to(start, PAGE_BYTES) {
            Some(head) => loaded_end(&head, start, near.filter(is_own)),
            None => near.take_while(is_own).last().map(|last| last.addresses.end),
        };
        if let Some(end) = end
            && first.path.len() <= limits::PATH_BYTES
        {
            modules.push(DumpedModule { addresses: start..end, name, ..DumpedModule::default() });
        }
        if modules.len() >= limits::DUMP_MODULES {
            break;
        }
    }
    modules
}

/// Where the file that starts with `head` ends, if `parts` lie as a loader would have put them.
fn loaded_end<'a>(
    head: &[u8],
    start: u64,
    mut parts: impl Iterator<Item = &'a MappedPart<'a>>,
) -> Option<u64> {
    let table = head.get(usize::try_from(u64_at(head, 32)).ok()?..)?;
    if !head.starts_with(MAGIC) {
        return None;
    }
    let count = u16_at(head, 56).into();
    let loads = || segments(table).take(count).filter(|segment| segment.kind == LOAD);
    let bias = start.wrapping_sub(page_start(loads().next()?.address));
    let last = loads().filter(|segment| segment.saved_size > 0).last()?;
    let address = last.address.wrapping_add(bias);
    let part = parts.find(|part| part.addresses.contains(&address))?;
    let is_in_place = part.offset.wrapping_add(address - part.addresses.start) == last.offset;
    // A file that is mapped to be read is one part, and a loaded one has a part for each segment.
    let is_apart = loads().count() == 1 || part.addresses.start != start;
    (is_in_place && is_apart).then(|| address.saturating_add(last.size))
}
