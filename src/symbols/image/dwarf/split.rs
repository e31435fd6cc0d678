//! Split DWARF: finds the `.dwo` or `.dwp` file that has the entries of a skeleton unit.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use bytes::Bytes;
use gimli::SectionId;

use super::sections::{FileRole, Sections, report_missing};
use super::unit::{Split, Unit};
use crate::symbols::image::section::Section;
use crate::util::text::base_name;

/// Finds the full units that skeleton units stand for.
#[derive(Default)]
pub struct SplitFiles {
    packages: OnceLock<Vec<Vec<Split>>>,
}

impl SplitFiles {
    /// The unit to look functions up in: `unit` itself, unless it is a skeleton.
    pub fn completed(&self, unit: Arc<Unit>) -> Arc<Unit> {
        unit.completed(|skeleton| self.unit_for(skeleton.sections(), skeleton))
    }

    fn unit_for(&self, owner: &Sections, skeleton: &Unit) -> Option<Unit> {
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
    let bytes: Bytes = owner.companions.read(path).unwrap_or_default();
    let Ok(file) = object::File::parse(&*bytes) else {
        return Vec::new();
    };
    let companions = Arc::clone(&owner.companions);
    let sections = Arc::new(Sections::new(path, &bytes, &file, companions, FileRole::Split));
    let split = |info: Section| {
        let info = sections.or_report(SectionId::DebugInfo, info.whole())?.clone();
        let sections = Arc::clone(&sections);
        Some(Split { sections, info })
    };
    Section::find_all(&file, &bytes, ".debug_info.dwo").filter_map(split).collect()
}
