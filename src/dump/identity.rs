//! Whether a file is what a dump has in memory, where no build id can tell.

use bstr::ByteSlice;
use object::{Object, ObjectSection};

use super::memory::{DumpMemory, PAGE_BYTES};
use super::snapshot::DumpedModule;
use crate::symbols::image::Image;
use crate::util::fields::{u16_at, u32_at, u64_at};
use crate::util::text::may_leave_machine;

/// No more of one section is compared.
const COMPARED_BYTES: usize = 4 << 20;
/// Less code than this could be equal by chance.
const TELLING_BYTES: usize = 16;

/// Whether `image` is the file of `module`. `None` if the dump holds nothing that could tell.
pub fn is_file_of(image: &Image, module: &DumpedModule, memory: &DumpMemory) -> Option<bool> {
    if !image.code.has_bytes() {
        return None;
    }
    let (start, extent) = (module.addresses.start, &image.layout.extent);
    if let Some(own) = image.link_time {
        let has_size = module.addresses.end.checked_sub(start) == Some(extent.end - extent.start);
        let pe_header = u32_at(&image.bytes, 60) as usize;
        let checksum = u32_at(&image.bytes, pe_header.saturating_add(88));
        let has_checksum = module.checksum == 0 || module.checksum == checksum;
        return Some(has_size && has_checksum && module.link_time? == own);
    }
    let bias = start.wrapping_sub(extent.start);
    let head = memory.up_to(start, PAGE_BYTES).map(|head| has_head(image, &head));
    // A debugger may have left a breakpoint in the code, so only the lack of other clues lets that decide.
    let clues = [head, has_tables(image, bias, memory)];
    let verdict = clues.into_iter().flatten().reduce(|one, other| one && other);
    verdict.or_else(|| has_code(image, bias, memory))
}

fn has_head(image: &Image, head: &[u8]) -> bool {
    const SECTION_COUNT: usize = 60;
    const HEADER_BYTES: usize = 64;
    // `strip` takes sections away, which changes the header and nothing else in the first segment.
    let is_stripped = u16_at(head, SECTION_COUNT) != u16_at(&image.bytes, SECTION_COUNT);
    let start = if is_stripped { HEADER_BYTES } else { 0 };
    let loaded = image.layout.segments.first().map_or(0, |segment| segment.in_file.end);
    let end = head.len().min(usize::try_from(loaded).unwrap_or(usize::MAX));
    head.get(start..end) == image.bytes.get(start..end)
}

/// Whether `image` may be a rebuild, since it was written after the dump. A small edit can leave all
/// of a file's tables as they were. A later copy elsewhere passes if the dump has the header to check.
pub fn is_replaced(image: &Image, module: &DumpedModule, memory: &DumpMemory) -> bool {
    let times = image.written_at.zip(memory.file.written_at);
    let is_newer = times.is_some_and(|(file, dump)| file > dump);
    let is_at_own_path = || {
        if may_leave_machine(&module.name.path) {
            return false;
        }
        let Ok(own) = module.name.path.to_path_lossy().canonicalize() else { return false };
        image.path.canonicalize().is_ok_and(|path| path == own)
    };
    let bias = module.addresses.start.wrapping_sub(image.layout.extent.start);
    is_newer
        && image.link_time.is_none()
        && (memory.word(module.addresses.start).is_none() || is_at_own_path())
        && has_code(image, bias, memory) != Some(true)
}

/// Compares the tables of addresses that lie in writable memory, which every core holds.
fn has_tables(image: &Image, bias: u64, memory: &DumpMemory) -> Option<bool> {
    let file = object::File::parse(&*image.bytes).ok()?;
    let words = |name: &str| {
        let section = file.section_by_name(name)?;
        let own = section.data().ok()?;
        let own = &own[..own.len().min(COMPARED_BYTES)];
        let dumped = memory.bytes(section.address().wrapping_add(bias), own.len())?;
        let pairs = (0..own.len()).step_by(8).map(|at| (u64_at(own, at), u64_at(&dumped, at)));
        Some(pairs.collect::<Vec<_>>())
    };
    // The loader fills in some words, and adds the load address to others.
    let agrees = |&(own, dumped): &(u64, u64)| [own, own.wrapping_add(bias)].contains(&dumped);
    if file.section_by_name(".dynamic").is_some() {
        return Some(words(".dynamic")?.iter().all(|pair| pair.0 == 0 || agrees(pair)));
    }
    let tables =
        [".init_array", ".fini_array", ".data.rel.ro", ".got"].into_iter().filter_map(words);
    let pointers: Vec<_> = tables.flatten().filter(|(own, _)| image.code.contains(*own)).collect();
    // A static program chooses among some functions as it starts, and writes its choice there.
    let changed = pointers.iter().filter(|pair| !agrees(pair)).count();
    (!pointers.is_empty()).then_some(2 * changed < pointers.len())
}

/// Whether all of `image`'s code lies in memory, `bias` above its own addresses.
pub fn has_code(image: &Image, bias: u64, memory: &DumpMemory) -> Option<bool> {
    let mut compared = 0;
    for range in image.code.readable_ranges() {
        let own = image.code.from(range.start)?;
        let mut address = range.start.wrapping_add(bias);
        for page in own[..own.len().min(COMPARED_BYTES)].chunks(PAGE_BYTES) {
            if memory.bytes(address, page.len())? != page {
                return Some(false);
            }
            address = address.wrapping_add(page.len() as u64);
            compared += page.len();
        }
    }
    (compared >= TELLING_BYTES).then_some(true)
}
