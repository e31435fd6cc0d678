//! Container images: which files of a layer a later layer has replaced or removed.
//!
//! A layer is a tar file, and a *manifest* lists the layers of an image, lowest first. A file
//! `.wh.NAME`, a *whiteout*, removes `NAME` from the layers below. `.wh..wh..opq` removes all that
//! they have in its folder.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::entry::{Content, peek};
use super::kind::is_blob;
use super::walk::{ArchiveMember, Visitor};
use crate::model::frame::BuildId;
use crate::util::limits;
use crate::util::text::base_name;

const MANIFEST: &str = "manifest.json";
const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &[u8] = b".wh..wh..opq";

#[derive(Default)]
pub struct Manifests {
    /// The paths of each image's layers.
    images: HashSet<Vec<Vec<u8>>>,
    /// `docker save` stores a layer that it has stored before as a link.
    links: HashMap<Vec<u8>, Vec<u8>>,
    bytes_read: u64,
}

/// With the same separator on every host.
fn key(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().replace("\\", "/")
}

fn may_be_manifest(path: &Path) -> bool {
    path.ends_with(MANIFEST) || is_blob(path)
}

impl Manifests {
    /// A visitor that takes the manifests out of an archive, and leaves the rest to `visitor`.
    pub fn gathering<'a>(&'a mut self, visitor: &'a mut dyn Visitor) -> impl Visitor {
        Gathering { manifests: self, visitor }
    }

    /// Those of the images that have been unpacked into a folder, given the files that may be layers.
    pub fn around(layers: &[&Path]) -> Self {
        let blobs = layers.iter().filter(|it| may_be_manifest(it)).map(|it| it.to_path_buf());
        let above = layers.iter().flat_map(|it| it.ancestors().skip(1).take(2));
        let paths: HashSet<PathBuf> = blobs.chain(above.map(|it| it.join(MANIFEST))).collect();
        let mut manifests = Self::default();
        for path in paths.iter().filter(|it| it.is_file()) {
            let _an_unreadable_file_is_no_manifest = std::fs::File::open(path).and_then(|file| {
                let (head, mut file) = peek(file, 1)?;
                if starts_json(&head) { manifests.read(path, &mut file) } else { Ok(()) }
            });
        }
        if !manifests.images.is_empty() {
            let (links, files): (Vec<&Path>, Vec<&Path>) =
                layers.iter().partition(|it| it.is_symlink());
            let files: HashMap<PathBuf, &Path> =
                files.into_iter().filter_map(|it| Some((it.canonicalize().ok()?, it))).collect();
            let with_target =
                |link: &Path| Some((key(link), key(files.get(&link.canonicalize().ok()?)?)));
            manifests.links.extend(links.into_iter().filter_map(with_target));
        }
        manifests
    }

    /// Whether `path` is only another name of a layer.
    pub fn is_link(&self, path: &Path) -> bool {
        self.links.contains_key(&key(path))
    }

    fn read(&mut self, path: &Path, reader: &mut dyn Read) -> io::Result<()> {
        let mut text = Vec::new();
        reader.take(limits::MANIFEST_BYTES - self.bytes_read).read_to_end(&mut text)?;
        self.bytes_read += text.len() as u64;
        let json = serde_json::from_slice(&text).unwrap_or(Value::Null);
        let path = key(path);
        let folder = &path[..path.len() - base_name(&path).len()];
        // Docker's manifest gives paths. That of OCI gives digests, for which the files beside it are named.
        let layer = |value: &Value| {
            let digest = || Some(value["digest"].as_str()?.split_once(':')?.1);
            Some([folder, value.as_str().or_else(digest)?.as_bytes()].concat())
        };
        let of_docker = json.as_array().into_iter().flatten().map(|image| &image["Layers"]);
        for layers in of_docker.chain([&json["layers"]]).filter_map(Value::as_array) {
            if self.images.len() <= limits::IMAGES {
                let layers = layers.iter().take(limits::LAYERS);
                self.images.insert(layers.filter_map(layer).collect());
            }
        }
        Ok(())
    }

    /// Leaves out the files that are no longer in their image, so that an old build is not taken for
    /// the one that ran. A file stays if it has the id of one that is there: an image often strips a
    /// program in a later layer, or removes its debug file.
    pub fn visible(
        &self,
        members: Vec<PathBuf>,
        id_of: impl Fn(&Path) -> Option<BuildId>,
    ) -> Vec<PathBuf> {
        let replaced = self.replaced(&members);
        if replaced.is_empty() {
            return members;
        }
        let is_there = |path: &&PathBuf| !replaced.contains(path.as_path());
        let ids: HashSet<BuildId> =
            members.iter().filter(is_there).filter_map(|it| id_of(it)).collect();
        let is_of_use =
            |path: &&PathBuf| is_there(path) || id_of(path).is_some_and(|id| ids.contains(&id));
        members.iter().filter(is_of_use).cloned().collect()
    }

    /// Those of `members` that lie in a layer, and that no image with that layer still has.
    fn replaced<'a>(&self, members: &'a [PathBuf]) -> HashSet<&'a Path> {
        let (mut replaced, mut kept) = (HashSet::default(), HashSet::<&Path>::default());
        if self.images.is_empty() || self.images.len() > limits::IMAGES {
            return replaced;
        }
        let stored = |layer| self.links.get(layer).unwrap_or(layer).as_slice();
        let mut layers: HashMap<&[u8], Vec<(Vec<u8>, &Path)>> =
            self.images.iter().flatten().map(|layer| (stored(layer), Vec::new())).collect();
        for member in members {
            let path = key(member);
            for end in path.find_iter("!/") {
                if let Some(files) = layers.get_mut(&path[..end]) {
                    files.push((path[end + 1..].to_vec(), member));
                }
            }
        }
        for image in &self.images {
            let mut above = Cover::default();
            let mut seen = HashSet::default();
            for layer in image.iter().rev().map(stored).filter(|layer| seen.insert(*layer)) {
                for (name, member) in &layers[layer] {
                    if above.hides(name) {
                        replaced.insert(*member);
                    } else {
                        kept.insert(*member);
                    }
                }
                layers[layer].iter().for_each(|(name, _)| above.add(name));
            }
        }
        replaced.retain(|member| !kept.contains(member));
        replaced
    }
}

fn starts_json(head: &[u8]) -> bool {
    matches!(head, [b'{' | b'[', ..])
}

/// The names that some layers have taken or removed. One that ends in `/` stands for all in that folder.
#[derive(Default)]
struct Cover(HashSet<Vec<u8>>);

impl Cover {
    fn add(&mut self, name: &[u8]) {
        // An archive in a layer is known only by its members.
        let name = name.split_once_str("!/").map_or(name, |(archive, _)| archive);
        let (folder, file) = name.split_at(name.len() - base_name(name).len());
        let covered =
            if file == OPAQUE { b"" } else { file.strip_prefix(WHITEOUT).unwrap_or(file) };
        self.0.insert([folder, covered].concat());
    }

    fn hides(&self, name: &[u8]) -> bool {
        let name = name.split_once_str("!/").map_or(name, |(archive, _)| archive);
        let folders = name.find_iter("/").flat_map(|slash| [&name[..slash], &name[..=slash]]);
        folders.chain([name]).any(|it| self.0.contains(it))
    }
}

struct Gathering<'a> {
    manifests: &'a mut Manifests,
    visitor: &'a mut dyn Visitor,
}

impl Visitor for Gathering<'_> {
    fn wants(&self, path: &Path) -> bool {
        let name = base_name(path.as_os_str().as_encoded_bytes());
        name == MANIFEST.as_bytes() || name.starts_with(WHITEOUT) || self.visitor.wants(path)
    }

    fn visit(&mut self, member: ArchiveMember<'_>) -> io::Result<()> {
        match member.content {
            Content::File(reader) if may_be_manifest(member.path) && starts_json(member.head) => {
                return self.manifests.read(member.path, reader);
            }
            Content::Link(target) if member.path.ends_with("layer.tar") => {
                self.manifests.links.insert(key(member.path), target.replace("\\", "/"));
            }
            _ => {}
        }
        self.visitor.visit(member)
    }
}
