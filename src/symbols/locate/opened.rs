//! The files that have been opened, each once however it was reached.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::files::FileStore;
use crate::model::answer::{Reason, Unresolved};
use crate::model::diagnostic::Diagnostics;
use crate::symbols::image::{Image, ImageError, Pages};
use crate::util::limits;
use crate::util::parallel::lock;

type Images = Result<Vec<Arc<Image>>, Unresolved>;

#[derive(Default)]
pub struct OpenedFiles(Mutex<HashMap<PathBuf, Images>>);

impl OpenedFiles {
    /// Takes `image` for what the file at its path has been found to hold.
    #[cfg(test)]
    pub fn pretend(&self, mut image: Image) {
        let mut opened = lock(&self.0);
        image.serial = (opened.len(), 0);
        opened.insert(image.path.clone(), Ok(vec![Arc::new(image)]));
    }

    /// A file that does not exist has no images.
    pub fn open(&self, path: &Path, files: &FileStore, diagnostics: &Diagnostics) -> Images {
        let Some(real) = files.real_path(path) else {
            diagnostics.explain(|| format!("{}: not there", path.display()));
            return Ok(Vec::new());
        };
        let mut opened = lock(&self.0);
        if let Some(images) = opened.get(&real) {
            return images.clone();
        }
        if opened.len() >= limits::OPEN_FILES {
            let limit = limits::OPEN_FILES;
            let advice = format!("past the limit of {limit} open files; pass fewer logs or files");
            return Err(Unresolved::new(Reason::Limit, advice));
        }
        let bytes = files.read(path).map_err(ImageError::from);
        let images = match bytes.and_then(|bytes| Ok((Image::parse(path, &bytes)?, bytes))) {
            Ok((mut images, bytes)) => {
                for (image, slice) in images.iter_mut().zip(0..) {
                    image.serial = (opened.len(), slice);
                    image.written_at = real.metadata().and_then(|it| it.modified()).ok();
                    // SAFETY: `FileStore::read` maps a file, be it the one at `path` or a temporary one.
                    image.pages = unsafe { Pages::of(bytes.clone()) };
                }
                Ok(images.into_iter().map(Arc::new).collect())
            }
            Err(problem) => {
                diagnostics.explain(|| format!("{}: not used: {problem}", path.display()));
                let advice =
                    format!("cannot read {}: {problem}; pass an intact copy", path.display());
                Err(Unresolved::new(Reason::Unreadable, advice))
            }
        };
        opened.insert(real, images.clone());
        images
    }
}
