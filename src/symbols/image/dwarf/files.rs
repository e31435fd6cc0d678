//! The paths in a unit's file table.

use std::sync::{Arc, OnceLock};

use super::basics::UnitRef;
use crate::model::source::SourceFile;
use crate::util::text::{is_absolute, is_windows_path, printable};

pub struct FileTable(Vec<OnceLock<Option<Arc<SourceFile>>>>);

impl FileTable {
    pub fn new(unit: UnitRef<'_>) -> Self {
        let program = unit.line_program.as_ref();
        // Files count from 0 in DWARF 5 and from 1 before it.
        let slots = program.map_or(0, |program| program.header().file_names().len() + 1);
        Self((0..slots).map(|_| OnceLock::new()).collect())
    }

    pub fn get(&self, unit: UnitRef<'_>, index: u32) -> Option<Arc<SourceFile>> {
        let slot = self.0.get(index as usize)?;
        slot.get_or_init(|| read(unit, index).map(Arc::new)).clone()
    }
}

fn read(unit: UnitRef<'_>, index: u32) -> Option<SourceFile> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index.into())?;
    let string = |value| unit.attr_string(value).ok().map(|text| text.slice());
    // IREE's compiler calls its input `-`, and puts all code on its first line.
    let name = string(file.path_name()).filter(|name| *name != b"-")?;
    // Dart writes URLs.
    let name = name.strip_prefix(b"file://").filter(|path| path.starts_with(b"/")).unwrap_or(name);
    let folder = file.directory(header).and_then(string).unwrap_or_default();
    // Folder 0 is the compilation folder itself; the others may be relative to it.
    let (root, relative) = match file.directory_index() {
        0 => (folder, name.to_vec()),
        _ => (unit.comp_dir.map_or(&[][..], |root| root.slice()), join(folder, name)),
    };
    let path = printable(&join(root, &relative)).into_owned();
    Some(SourceFile {
        relative_from: path.strip_suffix(&*printable(&relative)).map_or(0, str::len),
        path,
        md5: Some(*file.md5()).filter(|md5| header.file_has_md5() && *md5 != [0; 16]),
    })
}

/// Joins as the host that wrote the paths would.
pub fn join(folder: &[u8], path: &[u8]) -> Vec<u8> {
    let separator: &[u8] = match folder.last() {
        _ if is_absolute(path) => return path.to_vec(),
        None | Some(b'/' | b'\\') => b"",
        _ if is_windows_path(folder) && folder.contains(&b'\\') => b"\\",
        _ => b"/",
    };
    [folder, separator, path].concat()
}
