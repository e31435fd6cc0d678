//! Which frames can be to blame for a crash, by the built-in lists and the user's own.

use std::sync::Arc;

use crate::model::answer::Answer;
use crate::model::frame::Frame;
use crate::model::source::{Location, SourceFrame};
use crate::symbols::names::normalize::normalized_name;
use crate::symbols::names::path_map::PathMap;
use crate::symbols::names::runtime;
use crate::symbols::names::short::short_name;
use crate::util::parallel::Memo;
use crate::util::text::{base_name, matches_glob, printable};

const REMEMBERED_FUNCTIONS: usize = 4096;
/// A function with longer names is not remembered.
const REMEMBERED_BYTES: usize = 2048;

pub struct Blame {
    /// For the paths that a log has. An answer's have been mapped already.
    pub path_map: PathMap,
    /// `--ignore-frames`
    pub ignored: Vec<String>,
    /// By a function's name, the name that it is compared by, and its file.
    traits: Memo<[Option<Arc<str>>; 3], Arc<FunctionTraits>>,
}

/// What follows from a function's names and file. That takes long to work out, and crashes repeat their functions.
pub struct FunctionTraits {
    /// Both are `None` if it has no name.
    pub short_name: Option<String>,
    pub normalized_name: Option<String>,
    /// It is not a runtime's, by the built-in lists.
    is_own: bool,
}

impl Blame {
    pub fn new(path_map: PathMap, ignored: Vec<String>) -> Self {
        Self { path_map, ignored, traits: Memo::with_capacity(REMEMBERED_FUNCTIONS) }
    }

    pub fn traits(&self, symbol: &SourceFrame) -> Arc<FunctionTraits> {
        let work_out = || {
            Arc::new(FunctionTraits {
                short_name: symbol.function().map(short_name),
                normalized_name: symbol.compared_name().map(normalized_name),
                is_own: runtime::is_in_app(symbol, false),
            })
        };
        let key =
            [symbol.function.clone(), symbol.compared_as.clone(), symbol.file().map(Arc::from)];
        let bytes: usize = key.iter().flatten().map(|text| text.len()).sum();
        if bytes > REMEMBERED_BYTES {
            work_out()
        } else {
            self.traits.get_or_compute(&key, work_out)
        }
    }
    /// Whether `symbol`, which is one of `frame`'s functions, is the user's own code.
    pub fn is_in_app(&self, symbol: &SourceFrame, frame: &Frame, answer: &Answer) -> bool {
        let is_listed = |name: &str| {
            let normalized = normalized_name(name);
            self.is_ignored(name)
                || self.is_ignored(&normalized)
                || (frame.is_in_kernel && runtime::is_kernel_reporter(&normalized))
        };
        let may_be_listed = !self.ignored.is_empty() || frame.is_in_kernel;
        !answer.in_system
            && self.traits(symbol).is_own
            && self.is_users_module(frame, answer)
            && !symbol.file().is_some_and(|file| self.is_ignored_path(file))
            && !(may_be_listed
                && [symbol.function(), symbol.compared_name()].into_iter().flatten().any(is_listed))
    }

    pub fn is_users_module(&self, frame: &Frame, answer: &Answer) -> bool {
        if answer.in_system {
            return false;
        }
        let path = match (answer.module.as_deref(), &frame.module) {
            (Some(found), _) => found.into(),
            (None, Some(logged)) => printable(&logged.path),
            (None, None) => return true,
        };
        !runtime::is_runtime_library(&printable(base_name(path.as_bytes())))
            && !self.is_ignored_path(&path)
    }

    pub fn is_users_place(&self, place: &Location) -> bool {
        !runtime::is_runtime_source(&place.file.path) && !self.is_ignored_path(&place.file.path)
    }

    fn is_ignored(&self, text: &str) -> bool {
        self.ignored.iter().any(|glob| matches_glob(glob, text.as_bytes()))
    }

    /// A glob may leave out a path's first folders.
    fn is_ignored_path(&self, path: &str) -> bool {
        let tails = path.match_indices(['/', '\\']).map(|(at, _)| &path[at + 1..]);
        !self.ignored.is_empty() && tails.chain([path]).any(|tail| self.is_ignored(tail))
    }
}
