//! The DWARF sections that all the units of one file refer to.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use gimli::{Reader, RunTimeEndian, SectionId};
use object::{Object, ObjectSection};

use super::basics::Slice;
use crate::model::frame::BuildId;
use crate::symbols::image::Companions;
use crate::symbols::image::section::Section;
use crate::util::text::{base_name, printable};

/// The sections that units refer to. `.debug_info` is read unit by unit instead.
const SHARED: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugLine,
    SectionId::DebugStr,
    SectionId::DebugLineStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugAddr,
    SectionId::DebugRngLists,
    SectionId::DebugRanges,
    SectionId::DebugCuIndex,
];

pub struct Sections {
    pub path: PathBuf,
    pub bytes: Bytes,
    pub endian: RunTimeEndian,
    pub companions: Arc<dyn Companions>,
    shared: [Section; SHARED.len()],
    /// dwz's file of what several binaries have in common.
    supplement: OnceLock<Option<Arc<Sections>>>,
}

impl Sections {
    /// A split file's sections end in `.dwo`, and it has no supplement; nor has a supplement.
    pub fn new(
        path: &Path,
        bytes: &Bytes,
        file: &object::File<'_>,
        companions: Arc<dyn Companions>,
        role: FileRole,
    ) -> Self {
        let name = |id: SectionId| match role {
            FileRole::Split => id.dwo_name().unwrap_or(id.name()),
            FileRole::Main | FileRole::Supplement => id.name(),
        };
        Self {
            path: path.to_owned(),
            bytes: bytes.clone(),
            endian: if file.is_little_endian() {
                RunTimeEndian::Little
            } else {
                RunTimeEndian::Big
            },
            companions,
            shared: SHARED.map(|id| Section::find(file, bytes, name(id))),
            supplement: match role {
                FileRole::Main => OnceLock::new(),
                FileRole::Split | FileRole::Supplement => None.into(),
            },
        }
    }

    pub fn slice<'a>(&self, bytes: &'a [u8]) -> Slice<'a> {
        Slice::new(bytes, self.endian)
    }

    /// A section that cannot be read is reported, and empty.
    pub fn shared(&self, id: SectionId) -> Slice<'_> {
        let index = SHARED.iter().position(|&shared| shared == id);
        let whole = index.and_then(|index| self.or_report(id, self.shared[index].whole()));
        self.slice(whole.map_or(&[], |bytes| bytes))
    }

    /// gimli's view of the sections, with `info` as all of `.debug_info`.
    pub fn dwarf<'a>(&'a self, info: &'a [u8]) -> gimli::Dwarf<Slice<'a>> {
        let Ok(mut dwarf) = gimli::Dwarf::load(|id| -> Result<_, std::convert::Infallible> {
            Ok(match id {
                SectionId::DebugInfo => self.slice(info),
                _ => self.shared(id),
            })
        });
        dwarf.sup = self.supplement().map(|s| Arc::new(s.dwarf(&[])));
        dwarf
    }

    pub fn supplement(&self) -> Option<&Arc<Self>> {
        let supplement = self.supplement.get_or_init(|| find_supplement(self));
        supplement.as_ref()
    }

    pub fn or_report<T>(&self, id: SectionId, result: Result<T, impl Display>) -> Option<T> {
        let report = |problem| {
            let (path, section) = (self.path.display(), id.name());
            let loss = "some frames lack their lines; use an intact copy";
            self.companions.warn(format!("{path}: cannot read {section}: {problem}; {loss}"));
        };
        result.map_err(report).ok()
    }
}

#[derive(Clone, Copy)]
pub enum FileRole {
    Main,
    Supplement,
    Split,
}

/// Opens the supplement that `owner` names by path and id.
fn find_supplement(owner: &Sections) -> Option<Arc<Sections>> {
    let file = object::File::parse(&*owner.bytes).ok()?;
    let link = file.gnu_debugaltlink().ok().flatten();
    let (recorded, id) = link.or_else(|| debug_sup(owner, &file))?;
    let candidates = owner.companions.find(&owner.path, recorded, Some(&BuildId(id.to_vec())));
    let found = candidates.iter().find_map(|path| {
        let bytes = owner.companions.read(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let checksum = debug_sup(owner, &file).map(|(_, checksum)| checksum);
        [file.build_id().ok().flatten(), checksum].contains(&Some(id)).then(|| {
            let companions = Arc::clone(&owner.companions);
            Arc::new(Sections::new(path, &bytes, &file, companions, FileRole::Supplement))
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

pub fn report_missing(owner: &Sections, name: &str, loss: &str) {
    let owner_path = owner.path.display();
    let advice = "pass the folder that holds it";
    owner
        .companions
        .warn(format!("{owner_path}: found no {name} of this build, so {loss}; {advice}"));
}
