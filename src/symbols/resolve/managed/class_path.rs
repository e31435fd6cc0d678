//! Finds classes by name among the class files and jars that were given.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::class_file::{ClassError, ClassFile};
use super::jar;
use crate::model::diagnostic::Diagnostics;
use crate::symbols::image::Companions;
use crate::symbols::locate::{Locator, file_name};
use crate::util::limits::CLASS_COPIES;
use crate::util::text::{base_name, printable};

const JARS: [&str; 3] = [".jar", ".war", ".jmod"];

/// One file or jar entry that may be the class that is wanted.
pub struct ClassCopy {
    /// Safe to print.
    pub origin: String,
    pub class: Result<ClassFile, ClassError>,
}

struct ClassEntry {
    /// An index into `paths`.
    file: usize,
    entry: Option<jar::JarEntry>,
}

#[derive(Default)]
pub struct ClassPath {
    paths: Vec<PathBuf>,
    by_file_name: HashMap<Vec<u8>, Vec<ClassEntry>>,
}

impl ClassPath {
    /// Opens the jars, but no class.
    pub fn new(locator: &Locator, diagnostics: &Diagnostics) -> Self {
        let is_jar = |name: &[u8]| JARS.iter().any(|end| name.ends_with(end.as_bytes()));
        let mut found = Self::default();
        for path in locator.given_files(|name| name.ends_with(b".class") || is_jar(name)) {
            locator.watched.add(path);
            let file = found.paths.len();
            found.paths.push(path.into());
            let mut add = |name: Vec<u8>, entry| {
                found.by_file_name.entry(name).or_default().push(ClassEntry { file, entry });
            };
            if !is_jar(file_name(path)) {
                add(file_name(path).into(), None);
                continue;
            }
            let classes =
                locator.read(path).and_then(|it| jar::classes(&it).map_err(io::Error::other));
            match classes {
                Ok(classes) => {
                    for entry in classes {
                        add(base_name(&entry.path).into(), Some(entry));
                    }
                }
                Err(error) => diagnostics.warn(format!("cannot read {}: {error}", path.display())),
            }
        }
        found
    }

    /// The copies of the class `name`, which has slashes: one more than `CLASS_COPIES` at most.
    pub fn copies(&self, name: &str, locator: &Locator) -> Vec<ClassCopy> {
        let wanted = format!("{name}.class");
        let places = self.by_file_name.get(base_name(wanted.as_bytes())).into_iter().flatten();
        let copy = |place: &ClassEntry| {
            let path = &self.paths[place.file];
            let is_in_package = match &place.entry {
                Some(entry) if !entry.path.ends_with(wanted.as_bytes()) => return None,
                Some(_) => true,
                None => path.ends_with(Path::new(&wanted)),
            };
            let bytes = locator.read(path).map_err(ClassError::from);
            let class = bytes.and_then(|bytes| match &place.entry {
                Some(entry) => ClassFile::read(&entry.extract(&bytes)?),
                None => ClassFile::read(&bytes),
            });
            // A class file may lie anywhere, so its own word on its package counts.
            let is_wanted = class.as_ref().map_or(is_in_package, |class| class.name == name);
            let origin = printable(path.as_os_str().as_encoded_bytes()).into();
            is_wanted.then_some(ClassCopy { origin, class })
        };
        places.filter_map(copy).take(CLASS_COPIES + 1).collect()
    }
}
