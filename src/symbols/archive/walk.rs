//! Goes through an archive once, and into the archives that it holds.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::budget::Budget;
use super::digest::Payload;
use super::entry::{Content, damaged, peek, skip_rest};
use super::error::ArchiveError;
use super::kind::{ArchiveKind, TAR_HEADER_BYTES, has_archive_name, is_jar, without_compression};
use super::spool::spool;
use super::{deb, rpm, tar, zip};
use crate::symbols::image::map_file;
use crate::util::compression::Compression;
use crate::util::limits;

/// Enough to tell what a file is, and as a rule to find an ELF file's build id.
const HEAD_BYTES: u64 = 4096;

pub struct ArchiveMember<'a> {
    pub path: &'a Path,
    /// As far as its archive says.
    pub size: u64,
    /// A link's target is a member's path here.
    pub content: Content<'a>,
    /// The first bytes of the content.
    pub head: &'a [u8],
    /// It can be read again without unpacking what comes before it.
    pub is_at_hand: bool,
    /// For whoever unpacks it further.
    pub budget: &'a Budget,
}

pub trait Visitor {
    /// Whether a member is wanted, or if it is an archive, any of its members.
    fn wants(&self, path: &Path) -> bool;

    fn visit(&mut self, member: ArchiveMember<'_>) -> io::Result<()>;
}

/// An archive or a member that cannot be read. What was visited of it is not to be trusted.
pub struct Refusal {
    pub path: PathBuf,
    pub problem: ArchiveError,
}

impl Refusal {
    fn new(path: &Path, error: io::Error) -> Self {
        Self { path: path.to_owned(), problem: error.into() }
    }

    pub fn covers(&self, member: &Path) -> bool {
        let rest = bytes_of(member).strip_prefix(bytes_of(&self.path));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"!/"))
    }
}

pub fn walk(archive: &Path, budget: &Budget, visitor: &mut dyn Visitor) -> Vec<Refusal> {
    let mut walk = ArchiveWalk { budget, visitor, refusals: Vec::new() };
    let outcome = map_file(archive).and_then(|bytes| match ArchiveKind::of(&bytes) {
        Some(ArchiveKind::Zip) => walk.zip(archive, &bytes, 1),
        // Reading it keeps its pages out of this process's memory.
        _ => {
            let mut file = BufReader::with_capacity(64 << 10, File::open(archive)?);
            walk.stream(archive, &mut file, 1, None)
        }
    });
    match outcome.map_err(|error| budget.exceeded().map_or(error, io::Error::other)) {
        Ok(()) => walk.refusals,
        Err(error) => vec![Refusal::new(archive, error)],
    }
}

/// What its archive says of a member. The fields are those of `ArchiveMember`.
#[derive(Clone, Copy)]
struct MemberFacts {
    size: u64,
    is_at_hand: bool,
}

struct ArchiveWalk<'a> {
    budget: &'a Budget,
    visitor: &'a mut dyn Visitor,
    refusals: Vec<Refusal>,
}

impl ArchiveWalk<'_> {
    /// An archive, which may be compressed. `member` is given for a member, which may be any other file too.
    fn stream(
        &mut self,
        path: &Path,
        reader: &mut dyn Read,
        depth: usize,
        member: Option<MemberFacts>,
    ) -> io::Result<()> {
        let budget = self.budget;
        let (head, mut reader) = peek(reader, HEAD_BYTES)?;
        let is_left_packed = member.is_some() && is_file_of_its_own(path);
        let compression = if is_left_packed { None } else { Compression::of(&head) };
        let (head, mut reader): (_, Box<dyn Read>) = match compression {
            Some(it) => peek(budget.counting(it.decoder(&mut reader)?), HEAD_BYTES)
                .map(|(head, all)| (head, Box::new(all) as _))?,
            None => (head, Box::new(&mut reader)),
        };
        let kind = if is_left_packed { None } else { ArchiveKind::of(&head) };
        let kind = match (kind, member) {
            (Some(_), _) if depth > limits::ARCHIVE_DEPTH => {
                return Err(io::Error::other(format!(
                    "it lies past the limit of {} archives inside each other",
                    limits::ARCHIVE_DEPTH
                )));
            }
            (Some(kind), _) => kind,
            (None, Some(MemberFacts { size, is_at_hand })) => {
                return self.visitor.visit(ArchiveMember {
                    path,
                    size,
                    content: Content::File(&mut reader),
                    head: &head,
                    is_at_hand,
                    budget,
                });
            }
            (None, None) if head.len() < TAR_HEADER_BYTES => {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            (None, None) => return Err(io::Error::other("it is not an archive that is read")),
        };
        self.members(kind, path, &mut reader, depth)?;
        // The checksum of a compressed stream comes last.
        skip_rest(reader)
    }

    fn members(
        &mut self,
        kind: ArchiveKind,
        path: &Path,
        reader: &mut dyn Read,
        depth: usize,
    ) -> io::Result<()> {
        let budget = self.budget;
        let mut on_entry = |name: &[u8], size, content: Content<'_>| {
            self.entry(path, depth, name, MemberFacts { size, is_at_hand: false }, content)
        };
        match kind {
            ArchiveKind::Zip => self.zip(path, &spool(reader)?, depth),
            ArchiveKind::Tar => tar::read(reader, budget, &mut on_entry),
            ArchiveKind::Deb => {
                let mut data = unpacked(deb::data(reader)?, budget)?;
                tar::read(&mut data, budget, &mut on_entry)?;
                skip_rest(data)
            }
            ArchiveKind::Rpm => {
                let (header, digest) = rpm::Header::of_package(reader)?;
                let mut packed = Payload(reader, digest);
                let mut payload = unpacked(&mut packed, budget)?;
                rpm::read(&header, &mut payload, budget, &mut on_entry)?;
                skip_rest(payload)?;
                packed.check()
            }
        }
    }

    fn zip(&mut self, path: &Path, bytes: &[u8], depth: usize) -> io::Result<()> {
        let budget = self.budget;
        let walk = RefCell::new(self);
        let is_wanted = |name: &[u8]| walk.borrow().visitor.wants(&member_path(path, b"", name));
        zip::read(bytes, budget, &is_wanted, &mut |name, size, content| {
            walk.borrow_mut().entry(
                path,
                depth,
                name,
                MemberFacts { size, is_at_hand: depth == 1 },
                content,
            )
        })
    }

    fn entry(
        &mut self,
        archive: &Path,
        depth: usize,
        name: &[u8],
        member: MemberFacts,
        content: Content<'_>,
    ) -> io::Result<()> {
        if name.len() > limits::PATH_BYTES {
            return Err(damaged("a name is longer than the limit"));
        }
        let path = &member_path(archive, b"", name);
        self.budget.add_member(bytes_of(path).len())?;
        if !self.visitor.wants(path) {
            return Ok(());
        }
        let target = match content {
            Content::Link(target) | Content::HardLink(target)
                if target.len() > limits::PATH_BYTES =>
            {
                return Ok(());
            }
            Content::Link(target) if !target.starts_with(b"/") => {
                member_path(archive, name.rsplit_once_str("/").unwrap_or_default().0, target)
            }
            Content::Link(target) | Content::HardLink(target) => member_path(archive, b"", target),
            Content::File(reader) => {
                match self.stream(path, reader, depth + 1, Some(member)) {
                    Err(error) if self.budget.exceeded().is_some() => return Err(error),
                    Err(_) if self.refusals.len() >= limits::MESSAGES => {
                        return Err(damaged("many of its members cannot be read"));
                    }
                    Err(error) => self.refusals.push(Refusal::new(path, error)),
                    Ok(()) => {}
                }
                return Ok(());
            }
        };
        self.budget.add_member(bytes_of(&target).len())?;
        self.visitor.visit(ArchiveMember {
            path,
            size: 0,
            content: Content::Link(bytes_of(&target)),
            head: &[],
            is_at_hand: true,
            budget: self.budget,
        })
    }
}

/// A jar is a module, and the like of `x.ko.xz` is unpacked only if it is needed.
fn is_file_of_its_own(member: &Path) -> bool {
    let is_compressed = without_compression(bytes_of(member)) != bytes_of(member);
    is_jar(member) || (is_compressed && !has_archive_name(member))
}

/// The files of a package, which may be compressed.
fn unpacked<'a>(packed: impl Read + 'a, budget: &'a Budget) -> io::Result<impl Read + 'a> {
    let (head, packed) = peek(packed, HEAD_BYTES)?;
    let unpacked = match Compression::of(&head) {
        Some(compression) => compression.decoder(packed)?,
        None if head.starts_with(b"BZh") => {
            return Err(io::Error::other("it is packed with bzip2; unpack it first"));
        }
        None => Box::new(packed),
    };
    Ok(budget.counting(unpacked))
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// `name` counts from `folder`, and no `..` in it leads out of the archive.
fn member_path(archive: &Path, folder: &[u8], name: &[u8]) -> PathBuf {
    let mut parts = Vec::new();
    for part in [folder, name].into_iter().flat_map(|it| it.split(|byte| b"/\\".contains(byte))) {
        match part {
            b"" | b"." => {}
            b".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let mut path = archive.as_os_str().to_owned();
    path.push("!/");
    path.push(BString::from(bstr::join("/", parts)).to_os_str_lossy());
    path.into()
}
