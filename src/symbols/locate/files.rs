//! The bytes at a path, whether it names a file, a compressed binary or a member of an archive.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use super::names::{file_name, is_source_like, may_be_binary};
use crate::model::diagnostic::Diagnostics;
use crate::model::frame::BuildId;
use crate::symbols::archive::{
    self, ArchiveError, ArchiveMember, Budget, Content, Manifests, Refusal, Visitor, spool,
};
use crate::symbols::image::{Image, map_file};
use crate::util::compression::Compression;
use crate::util::limits;
use crate::util::parallel::lock;

/// However small a kept member is, it takes one of the few mappings that a process may have.
const LEAST_KEPT_BYTES: u64 = 64 << 10;
const LINKS_FOLLOWED: usize = 16;

/// What the first bytes of a binary or a debug file say.
#[derive(Clone)]
pub struct Glance {
    /// `None` if it does not show so early.
    pub id: Option<BuildId>,
}

impl Glance {
    fn at(head: &[u8]) -> Option<Self> {
        Image::has_magic(head).then(|| Self { id: Image::id_in_head(head) })
    }
}

enum ListedMember {
    File { archive: Arc<Path>, glance: Option<Glance>, bytes: Option<Result<Bytes, ArchiveError>> },
    Link(PathBuf),
}

/// Knows the members of every archive that has been listed.
#[derive(Default)]
pub struct FileStore {
    members: Mutex<HashMap<PathBuf, ListedMember>>,
    refused: Mutex<HashSet<PathBuf>>,
}

impl FileStore {
    /// Reads an archive through. Returns the paths of its members, and how much it has unpacked.
    pub fn list(
        &self,
        archive: &Path,
        bound: Option<u64>,
        diagnostics: &Diagnostics,
    ) -> (Vec<PathBuf>, u64) {
        let budget = budget_for(archive, bound);
        let mut listing = ArchiveListing {
            archive: archive.into(),
            members: Vec::new(),
            room: limits::KEPT_BYTES,
        };
        diagnostics.explain(|| format!("{}: opened as an archive", archive.display()));
        let mut manifests = Manifests::default();
        let refusals = diagnostics.while_reading(archive, || {
            archive::walk(archive, &budget, &mut manifests.gathering(&mut listing))
        });
        for Refusal { path, problem } in &refusals {
            diagnostics.warn(format!("{} is not used: {problem}", path.display()));
        }
        if !refusals.is_empty() {
            lock(&self.refused).insert(archive.into());
        }
        listing.members.retain(|(path, _)| !refusals.iter().any(|it| it.covers(path)));
        let paths = listing.members.iter().map(|(path, _)| path.clone()).collect();
        lock(&self.members).extend(listing.members);
        (manifests.visible(paths, |path| self.glance(path)?.id), budget.unpacked())
    }

    /// Makes `path` exist, as an empty file that is on no disk.
    #[cfg(test)]
    pub fn pretend(&self, path: &Path) {
        let bytes = Some(Ok(Bytes::new()));
        let file = ListedMember::File { archive: path.into(), glance: None, bytes };
        lock(&self.members).insert(path.to_owned(), file);
    }

    pub fn has_refused(&self, archive: &Path) -> bool {
        lock(&self.refused).contains(archive)
    }

    /// The one path of all that lead to this file, if there is one.
    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let members = lock(&self.members);
        let Some(mut found) = members.get_key_value(path) else {
            drop(members);
            return path.canonicalize().ok();
        };
        for _ in 0..LINKS_FOLLOWED {
            match found {
                (_, ListedMember::Link(target)) => found = members.get_key_value(target)?,
                (path, ListedMember::File { .. }) => return Some(path.clone()),
            }
        }
        None
    }

    /// `None` unless it is a binary or a debug file. No member is unpacked for this.
    pub fn glance(&self, path: &Path) -> Option<Glance> {
        match lock(&self.members).get(path) {
            Some(ListedMember::File { glance, .. }) => return glance.clone(),
            Some(ListedMember::Link(_)) => return None,
            None => {}
        }
        if !path.is_file() {
            return None;
        }
        let mut head = [0; 1024];
        let length = std::fs::File::open(path).ok()?.read(&mut head).ok()?;
        Glance::at(&head[..length])
    }

    /// Unpacks those of `paths` that are members, with one pass over each archive.
    pub fn prepare(&self, paths: &[&Path]) {
        let mut members = lock(&self.members);
        let mut wanted: HashMap<Arc<Path>, Unpacking> = HashMap::default();
        for &path in paths {
            if let Some(ListedMember::File { archive, bytes: None, .. }) = members.get(path) {
                wanted.entry(Arc::clone(archive)).or_default().add(path);
            }
        }
        for (archive, mut unpacking) in wanted {
            let refusals = archive::walk(&archive, &budget_for(&archive, None), &mut unpacking);
            for path in &unpacking.wanted {
                let refusal =
                    refusals.iter().find(|it| it.covers(path)).map(|it| it.problem.clone());
                if let Some(ListedMember::File { bytes, .. }) = members.get_mut(path) {
                    *bytes = refusal.map(Err).or_else(|| unpacking.unpacked.remove(path).map(Ok));
                }
            }
        }
    }

    /// The bytes are always those of a mapped file, on which `Pages` relies.
    pub fn read(&self, path: &Path) -> io::Result<Bytes> {
        let real = self.real_path(path).unwrap_or_else(|| path.to_owned());
        self.prepare(&[&real]);
        let member = match lock(&self.members).get(&real) {
            Some(ListedMember::File { bytes, .. }) => {
                Some(bytes.clone().unwrap_or(Err(ArchiveError::Changed)))
            }
            _ => None,
        };
        let stored = match member {
            Some(bytes) => bytes.map_err(io::Error::other)?,
            None => map_file(path)?,
        };
        let Some(compression) = Compression::of(&stored) else { return Ok(stored) };
        let mut head = Vec::new();
        compression.decoder(&stored[..])?.take(64).read_to_end(&mut head)?;
        if !Image::has_magic(&head) {
            return Ok(stored);
        }
        let budget = Budget::new(stored.len() as u64, None);
        spool(&mut budget.counting(compression.decoder(&stored[..])?))
    }
}

fn budget_for(archive: &Path, bound: Option<u64>) -> Budget {
    Budget::new(archive.metadata().map_or(0, |it| it.len()), bound)
}

/// The first pass over an archive, which learns its members.
struct ArchiveListing {
    archive: Arc<Path>,
    members: Vec<(PathBuf, ListedMember)>,
    /// What is left of `KEPT_BYTES`.
    room: u64,
}

impl Visitor for ArchiveListing {
    fn wants(&self, path: &Path) -> bool {
        !is_source_like(file_name(path))
    }

    fn visit(
        &mut self,
        ArchiveMember { path, size, content, head, is_at_hand, .. }: ArchiveMember<'_>,
    ) -> io::Result<()> {
        let listed = match content {
            Content::Link(target) | Content::HardLink(target) => {
                ListedMember::Link(target.to_path_lossy().into())
            }
            Content::File(reader) => {
                let glance = Glance::at(head);
                let is_packed_binary = Compression::of(head).is_some()
                    && file_name(path).contains(&b'.')
                    && may_be_binary(file_name(path));
                let mut bytes = None;
                // A binary is kept in passing if getting back to it would mean reading the stream again.
                if !is_at_hand
                    && (glance.is_some() || is_packed_binary)
                    && let Some(left) = self.room.checked_sub(size.max(LEAST_KEPT_BYTES))
                {
                    self.room = left;
                    bytes = Some(Ok(spool(reader)?));
                }
                ListedMember::File { archive: Arc::clone(&self.archive), glance, bytes }
            }
        };
        self.members.push((path.to_owned(), listed));
        Ok(())
    }
}

/// A later pass, which unpacks some of them.
#[derive(Default)]
struct Unpacking {
    wanted: HashSet<PathBuf>,
    /// The archives inside the archive that hold those.
    holders: HashSet<PathBuf>,
    unpacked: HashMap<PathBuf, Bytes>,
}

impl Unpacking {
    fn add(&mut self, member: &Path) {
        let bytes = member.as_os_str().as_encoded_bytes();
        self.holders
            .extend(bytes.find_iter("!/").map(|end| bytes[..end].to_path_lossy().into_owned()));
        self.wanted.insert(member.to_owned());
    }
}

impl Visitor for Unpacking {
    fn wants(&self, path: &Path) -> bool {
        self.wanted.contains(path) || self.holders.contains(path)
    }

    fn visit(&mut self, member: ArchiveMember<'_>) -> io::Result<()> {
        if let Content::File(reader) = member.content {
            self.unpacked.insert(member.path.to_owned(), spool(reader)?);
        }
        Ok(())
    }
}
