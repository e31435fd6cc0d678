//! Tells what each operand is by looking at it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::image::Image;
use crate::locate::dsym_files;
use crate::model::config::{Log, Query};
use crate::model::error::Error;
use crate::util::number::hex;

/// Archives of objects, and jars.
const CONTAINERS: [&[u8]; 3] = [b"!<arch>\n", b"!<thin>\n", b"PK\x03\x04"];
/// Some `.pdb` files are of this kind, and are no logs.
const PORTABLE_PDB: &[u8] = b"BSJB";
const CLASS_FILE: &[u8] = b"\xca\xfe\xba\xbe";

/// How each kind of compressed file starts, and what unpacks it.
const COMPRESSED: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "zcat"),
    (b"\xfd7zXZ\0", "xzcat"),
    (b"\x28\xb5\x2f\xfd", "zstdcat"),
    (b"BZh91AY&SY", "bzcat"),
    (b"\x04\x22\x4d\x18", "lz4cat"),
];

#[derive(Default)]
pub struct Operands {
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
    pub logs: Vec<Log>,
    pub queries: Vec<Query>,
}

impl Operands {
    pub fn sort(operands: Vec<OsString>) -> Result<Self, Error> {
        let mut sorted = Self::default();
        for path in operands.into_iter().map(PathBuf::from) {
            match fs::metadata(&path) {
                _ if path == Path::new("-") => sorted.logs.push(Log::StandardInput),
                Ok(metadata) if metadata.is_dir() => sorted.add_folder(path),
                Ok(metadata) if metadata.is_file() && is_module(&path)? => sorted.files.push(path),
                Ok(_) => sorted.logs.push(Log::File(path)),
                Err(_) => match path.to_str().and_then(query) {
                    Some(query) => sorted.queries.push(query),
                    // Reading it will say what is wrong, without stopping the other logs.
                    None => sorted.logs.push(Log::File(path)),
                },
            }
        }
        Ok(sorted)
    }

    /// A `.dSYM` bundle stands for the debug files in it.
    fn add_folder(&mut self, path: PathBuf) {
        match dsym_files(&path) {
            files if files.is_empty() => self.folders.push(path),
            files => self.files.extend(files),
        }
    }
}

fn is_module(path: &Path) -> Result<bool, Error> {
    let head = head(path).unwrap_or_default();
    let name = path.display();
    if head.starts_with(b"#!") {
        let advice = "pass the program that it starts, or the folder that holds it (libtool keeps it in .libs)";
        return Err(Error::Failed(format!("{name} is a script, not a binary or a log; {advice}")));
    }
    if let Some((_, tool)) = COMPRESSED.iter().find(|(magic, _)| head.starts_with(magic)) {
        let advice = format!("unpack it first, or if it is a log: {tool} {name} | symbolize");
        return Err(Error::Failed(format!("{name} is compressed; {advice}")));
    }
    Ok(Image::has_magic(&head)
        || head.starts_with(CLASS_FILE)
        || head.starts_with(PORTABLE_PDB)
        || CONTAINERS.iter().any(|magic| head.starts_with(magic)))
}

fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(32).read_to_end(&mut head)?;
    Ok(head)
}

/// `0x4061fe`, `4061fe` or `main+0x1c`.
fn query(text: &str) -> Option<Query> {
    hex(text.as_bytes()).map(Query::Address).or_else(|| {
        let (name, offset) =
            text.rsplit_once('+').filter(|(name, _)| !name.is_empty() && !name.contains('/'))?;
        Some(Query::Symbol { name: name.into(), offset: hex(offset.as_bytes())? })
    })
}
