//! The other files that DWARF can be spread over: dwz's supplement, `.dwp` and `.dwo`.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use bytes::Bytes;
use gimli::{Reader, SectionId};
use object::{Object, ObjectSection};

use super::Slice;
use super::file::{DwarfFile, Role, Sections};
use super::unit::{Split, Unit};
use crate::frame::BuildId;
use crate::image::map_file;
use crate::image::section::Section;
use crate::text::{base_name, printable};

pub fn supplement(owner: &Sections) -> Option<DwarfFile> {
    let file = object::File::parse(&*owner.bytes).ok()?;
    let link = file.gnu_debugaltlink().ok().flatten();
    let (recorded, id) = link.or_else(|| debug_sup(owner, &file))?;
    let candidates = owner.companions.find(&owner.path, recorded, Some(&BuildId(id.to_vec())));
    let found = candidates.iter().find_map(|path| {
        let bytes = map_file(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let checksum = debug_sup(owner, &file).map(|(_, checksum)| checksum);
        [file.build_id().ok().flatten(), checksum].contains(&Some(id)).then(|| {
            let companions = Arc::clone(&owner.companions);
            DwarfFile::new(Sections::new(path, &bytes, &file, companions, Role::Supplement), &file)
        })
    });
    if found.is_none() {
        report_missing(owner, &printable(base_name(recorded)), "some functions lack their names");
    }
    found
}

/// The file name and checksum in DWARF 5's `.debug_sup`.
fn debug_sup<'a>(owner: &Sections, file: &object::File<'a>) -> Option<(&'a [u8], &'a [u8])> {
    const VERSION_AND_FLAG: usize = 3;
    let data = file.section_by_name(".debug_sup")?.data().ok()?;
    let mut rest = owner.slice(data.get(VERSION_AND_FLAG..)?);
    let name = rest.read_null_terminated_slice().ok()?;
    let length = usize::try_from(rest.read_uleb128().ok()?).ok()?;
    Some((name.slice(), rest.split(length).ok()?.slice()))
}

/// Finds the full units that skeleton units stand for.
#[derive(Default)]
pub struct SplitFiles {
    packages: OnceLock<Vec<Vec<Split>>>,
}

impl SplitFiles {
    pub fn unit_for(&self, owner: &Sections, skeleton: &Unit) -> Option<Unit> {
        let packages = self.packages.get_or_init(|| {
            let name = owner.path.file_name().unwrap_or_default().as_encoded_bytes();
            let stem = name.strip_suffix(b".debug").unwrap_or(name);
            let paths = owner.companions.find(&owner.path, &[stem, b".dwp"].concat(), None);
            paths.iter().map(|path| open_split(owner, path)).collect()
        });
        let complete = |split: &Split| skeleton.completed_by(split.clone());
        if let Some(unit) = packages.iter().flatten().find_map(complete) {
            return Some(unit);
        }
        let recorded = skeleton.dwo_path()?;
        let paths = owner.companions.find(&owner.path, &recorded, None);
        let unit = paths.iter().find_map(|path| open_split(owner, path).iter().find_map(complete));
        if unit.is_none() {
            let name = base_name(&recorded).to_str_lossy();
            report_missing(owner, &name, "inlined frames are missing");
        }
        unit
    }
}

/// A `.dwo` file has a `.debug_info.dwo` section for each type unit, too.
fn open_split(owner: &Sections, path: &Path) -> Vec<Split> {
    let bytes: Bytes = map_file(path).unwrap_or_default();
    let Ok(file) = object::File::parse(&*bytes) else {
        return Vec::new();
    };
    let companions = Arc::clone(&owner.companions);
    let sections = Arc::new(Sections::new(path, &bytes, &file, companions, Role::Split));
    let split = |info: Section| {
        let info = sections.or_report(SectionId::DebugInfo, info.whole())?.clone();
        let sections = Arc::clone(&sections);
        Some(Split { sections, info })
    };
    Section::find_all(&file, &bytes, ".debug_info.dwo").filter_map(split).collect()
}

/// gimli's view of the split unit `id`, if `split` holds it.
pub fn split_dwarf<'a>(
    split: &'a Split,
    id: gimli::DwoId,
    parent: &gimli::Dwarf<Slice<'a>>,
) -> gimli::Result<Option<gimli::Dwarf<Slice<'a>>>> {
    let sections = &split.sections;
    if sections.shared(SectionId::DebugCuIndex).is_empty() {
        let mut dwarf = sections.dwarf(&split.info);
        dwarf.make_dwo(parent);
        return Ok(Some(dwarf));
    }
    // The index also slices sections that nothing here reads; any bytes can stand in for those.
    let section = |id| {
        gimli::Result::Ok(match id {
            SectionId::DebugInfo => sections.slice(&split.info),
            SectionId::DebugLoc
            | SectionId::DebugLocLists
            | SectionId::DebugMacro
            | SectionId::DebugMacinfo => sections.slice(&sections.bytes),
            _ => sections.shared(id),
        })
    };
    gimli::DwarfPackage::load(section, sections.slice(&[]))?.find_cu(id, parent)
}

fn report_missing(owner: &Sections, name: &str, loss: &str) {
    let owner_path = owner.path.display();
    let advice = "pass the folder that holds it";
    owner
        .companions
        .warn(format!("{owner_path}: found no {name} of this build, so {loss}; {advice}"));
}
