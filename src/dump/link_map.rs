//! The loader's own list of libraries, for a core that does not list the mapped files, as qemu's.

use super::memory::DumpMemory;
use super::snapshot::DumpedModule;
use crate::model::frame::ModuleRef;
use crate::util::fields::u64_at;
use crate::util::limits;

/// The entry of a program's dynamic section in which the loader puts the address of its list.
const DT_DEBUG: u64 = 21;
/// That section lies near the start of the program's data, which is among its first regions.
const SEARCHED_REGIONS: usize = 8;
const SEARCHED_BYTES: usize = 16 << 20;

/// The program at `path`, which starts at `start` and has its entry point at `entry`, and its libraries.
pub fn modules(memory: &DumpMemory, path: &[u8], start: u64, entry: u64) -> Vec<DumpedModule> {
    let module = |path: &[u8], start: u64, inside: u64| {
        let addresses = start..memory.region(inside)?.addresses.end;
        Some(DumpedModule { addresses, name: ModuleRef::new(path), ..DumpedModule::default() })
    };
    let mut modules: Vec<DumpedModule> = module(path, start, entry).into_iter().collect();
    let mut next = first_link(memory, start);
    for _ in 0..limits::DUMP_MODULES {
        let Some(link) = next.and_then(|address| memory.bytes(address, 32)) else { break };
        let [bias, name, dynamic, following] = [0, 8, 16, 24].map(|at| u64_at(&link, at));
        // The loader's own name lies in the program's first page, which such a core lacks.
        let path = memory.path(name).unwrap_or_else(|| b"ld.so".into());
        if !path.is_empty() && bias != 0 {
            modules.extend(module(&path, bias, dynamic));
        }
        next = Some(following);
    }
    modules
}

fn first_link(memory: &DumpMemory, start: u64) -> Option<u64> {
    let regions = memory.regions.iter().filter(|region| region.addresses.start >= start);
    regions.take(SEARCHED_REGIONS).find_map(|region| {
        let bytes = memory.up_to(region.addresses.start, SEARCHED_BYTES)?;
        let mut entries = (0..bytes.len()).step_by(8).filter(|&at| u64_at(&bytes, at) == DT_DEBUG);
        entries.find_map(|at| {
            let link = memory.word(u64_at(&bytes, at + 8).checked_add(8)?)?;
            // The list starts with the program, and so leads back to this very section.
            let dynamic = memory.word(link.checked_add(16)?)?;
            let distance = region.addresses.start.wrapping_add(at as u64).checked_sub(dynamic)?;
            (distance < 0x1_0000 && distance % 16 == 0).then_some(link)
        })
    })
}
