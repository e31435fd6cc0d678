//! An object that a debug map names, if it is still the one that was linked.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashMap;
use object::read::archive::ArchiveFile;
use object::{File, Object, ObjectSection, ObjectSymbol};

use super::{is_code, slices};
use crate::model::frame::Arch;
use crate::symbols::image::dwarf::{Dwarf, LiveCode};
use crate::symbols::image::{Code, Companions, Pages, arch_of};
use crate::util::range_map::RangeMap;

/// What a program records of one object.
pub struct ObjectRecord {
    /// `PATH` or `ARCHIVE(MEMBER)`.
    pub name: Bytes,
    /// When it was last changed, in seconds. 0 in a reproducible build.
    pub modified: u64,
    /// Each with its place in the program.
    pub functions: Vec<(Bytes, Range<u64>)>,
}

/// What an object is found and checked by.
pub struct Program {
    pub path: PathBuf,
    pub arch: Arch,
    pub code: Code,
    pub companions: Arc<dyn Companions>,
}

/// Copying a build can leave an object this many seconds newer than its program.
const COPYING_SECONDS: u64 = 5;
const ARM64_NOP: [u8; 4] = 0xd503_201f_u32.to_le_bytes();

/// Why an object's lines cannot be used for the program.
#[derive(Debug, thiserror::Error)]
pub enum ObjectFileError {
    #[error("it was not found")]
    NotFound,
    #[error("it is damaged")]
    Damaged,
    #[error("it is for another processor")]
    OtherProcessor,
    #[error("its modification time is not the one that it had when it was linked")]
    OtherTime,
    #[error("it has changed since the program was linked")]
    Changed,
}

pub struct ObjectFile {
    pub dwarf: Dwarf,
    /// Where each of the record's functions is in the object.
    starts: Vec<Option<u64>>,
    /// Where each function is in the program, by its place in the object.
    linked: RangeMap<u64>,
}

impl ObjectFile {
    pub fn find(record: &ObjectRecord, program: &Program) -> Result<Self, ObjectFileError> {
        let in_archive = record.name.strip_suffix(b")").and_then(|name| name.rsplit_once_str("("));
        let (path, member) = in_archive.map_or((&record.name[..], None), |(a, m)| (a, Some(m)));
        let mut problem = ObjectFileError::NotFound;
        for path in program.companions.find(&program.path, path, None) {
            let Ok(bytes) = program.companions.read(&path) else { continue };
            for (bytes, member_time) in slices(&bytes).iter().flat_map(|it| objects(it, member)) {
                if !is_as_old_as_recorded(&path, member_time, record, program) {
                    problem = ObjectFileError::OtherTime;
                    continue;
                }
                match Self::open(&path, &bytes, record, program) {
                    Ok(object) => return Ok(object),
                    Err(why) => problem = why,
                }
            }
        }
        Err(problem)
    }

    fn open(
        path: &Path,
        bytes: &Bytes,
        record: &ObjectRecord,
        program: &Program,
    ) -> Result<Self, ObjectFileError> {
        let file = File::parse(&**bytes).map_err(|_| ObjectFileError::Damaged)?;
        if arch_of(file.architecture()) != program.arch {
            return Err(ObjectFileError::OtherProcessor);
        }
        let (mut sections, mut relocated) = (Vec::new(), Vec::new());
        for section in file.sections().filter(is_code) {
            let start = section.address();
            let data = section.data().map_err(|_| ObjectFileError::Damaged)?;
            sections.push((start..start.saturating_add(section.size()), bytes.slice_ref(data)));
            relocated.extend(section.relocations().map(|(offset, _)| start.wrapping_add(offset)));
        }
        relocated.sort_unstable();
        let code = Code::new(sections);
        let defined = file.symbols().filter(|symbol| symbol.section_index().is_some());
        let addresses: HashMap<&[u8], u64> =
            defined.filter_map(|s| Some((s.name_bytes().ok()?, s.address()))).collect();

        // An edit to any function can move the lines of all the others.
        let (mut starts, mut linked) = (Vec::new(), Vec::new());
        for (name, range) in &record.functions {
            let start = addresses.get(&name[..]).copied();
            starts.push(start);
            let start = match start {
                Some(start) => start,
                // Link-time optimization adds `.llvm.` and the like to some names.
                None if name.contains(&b'.') => continue,
                None => return Err(ObjectFileError::Changed),
            };
            let size =
                usize::try_from(range.end - range.start).map_err(|_| ObjectFileError::Changed)?;
            let compiled = code.from(start).and_then(|code| code.get(..size)).unwrap_or_default();
            let in_program = program.code.from(range.start).and_then(|code| code.get(..size));
            if !in_program
                .is_some_and(|it| is_linked(compiled, it, start, &relocated, program.arch))
            {
                return Err(ObjectFileError::Changed);
            }
            linked.push((start..start.saturating_add(size as u64), range.start));
        }
        let live = LiveCode::new(code.ranges(), None, true);
        let dwarf = Dwarf::new(path, (bytes, &Pages::default()), live, program.companions.clone());
        Ok(Self {
            dwarf: dwarf.ok_or(ObjectFileError::Damaged)?,
            starts,
            linked: linked.into_iter().collect(),
        })
    }

    pub fn start_of(&self, function: usize) -> Option<u64> {
        *self.starts.get(function)?
    }

    /// The program's address for one of the object's, unless that code was dropped.
    pub fn linked(&self, address: u64) -> Option<u64> {
        let (range, start) = self.linked.covering(address).next()?;
        start.checked_add(address - range.start)
    }
}

/// The file itself, or an archive's members of that name, with their times of change.
fn objects(bytes: &Bytes, member: Option<&[u8]>) -> Vec<(Bytes, Option<u64>)> {
    let Some(name) = member else { return vec![(bytes.clone(), None)] };
    let Ok(archive) = ArchiveFile::parse(&**bytes) else { return Vec::new() };
    let named = archive.members().map_while(Result::ok).filter(|member| member.name() == name);
    // A member may lie at an odd place, and headers are read in place only if they are aligned.
    let copies = named.filter_map(|it| Some((it.data(&**bytes).ok()?.to_vec().into(), it.date())));
    copies.collect()
}

/// An edit can move lines and leave the code as it was, which only times can show.
fn is_as_old_as_recorded(
    path: &Path,
    member_time: Option<u64>,
    record: &ObjectRecord,
    program: &Program,
) -> bool {
    let modified = |path: &Path| {
        Some(fs::metadata(path).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs())
    };
    match record.modified {
        0 => modified(path) <= modified(&program.path).map(|linked| linked + COPYING_SECONDS),
        // A linker gives an archive's member its own time or the archive's.
        recorded => [member_time, modified(path)].contains(&Some(recorded)),
    }
}

/// Whether linking can have made `linked` of `compiled`, which lies at `start` in its object.
fn is_linked(compiled: &[u8], linked: &[u8], start: u64, relocated: &[u64], arch: Arch) -> bool {
    // On x86 the linker may also change the opcode before a relocated field.
    let (unit, reach_back) = if matches!(arch, Arch::X86 | Arch::X86_64) { (1, 3) } else { (4, 0) };
    let is_relocated = |address: u64| {
        let after = relocated.partition_point(|&at| at <= address.saturating_add(reach_back));
        relocated[..after].last().is_some_and(|&at| address < at.saturating_add(4))
    };
    // Where the linker drops an instruction of an arm64 address, it may rewrite the load too.
    let mut spare = 0_i64;
    for (index, (before, after)) in compiled.chunks(unit).zip(linked.chunks(unit)).enumerate() {
        if before != after {
            spare += i64::from(after == ARM64_NOP);
            spare -= i64::from(!is_relocated(start.wrapping_add((index * unit) as u64)));
        }
    }
    compiled.len() == linked.len() && spare >= 0
}
