//! The one trait in front of the kinds of file that symbols come from.
//!
//! An `Image` holds what every kind has: an id, a layout and code. Its `SymbolSource` reads the rest
//! from the image's bytes, and says what may be relied on in a file of that kind. No code outside
//! this folder knows which kinds there are.
//!
//! To add a kind, implement the trait in a new file, and add the type to `SOURCES` in `mod.rs`. A
//! kind that is a file of its own implements `has_magic` and `parse`. One that lies inside a binary
//! implements `inside`. The other defaults suit a kind of which nothing special is known.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::{Companions, Damage, DebugInfo, Image, SymbolTable, WasmSource};
use crate::model::frame::BuildId;
use crate::model::settings::SearchPaths;

/// A family of systems that can load each other's kind of program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Linux, Android and the BSDs.
    Unix,
    Windows,
    Apple,
}

impl Platform {
    /// Whether a signal can put an interrupted frame among a stack's return addresses.
    pub fn has_signals(self) -> bool {
        self != Self::Windows
    }
}

/// Where a binary's debug file is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DebugFileSearch<'a> {
    /// As gdb does it: by the build id, the debug link and the binary's own name.
    Gnu,
    /// As Windows' debuggers do it, for the PDB at the path that the binary records.
    Pdb(&'a [u8]),
    /// In the dSYM bundles beside the binary, and beside the bundles that hold it.
    Dsym,
}

/// A method that takes an `image` is given the one whose `source` it is called on.
pub trait SymbolSource: Send + Sync {
    // Finding the images of this kind.

    /// Whether a file that starts with `head` is of this kind. It must be false for any log.
    fn has_magic(_head: &[u8]) -> bool
    where
        Self: Sized,
    {
        false
    }

    /// Whether to parse a file that is meant to be a binary, so that no log need be ruled out.
    fn is_worth_parsing(bytes: &[u8]) -> bool
    where
        Self: Sized,
    {
        Self::has_magic(bytes)
    }

    /// The id of a file that starts with `head`, if the file is of this kind and its id shows there.
    fn id_in_head(_head: &[u8]) -> Option<BuildId>
    where
        Self: Sized,
    {
        None
    }

    /// The images in a file: one, or one for each slice of a fat binary. It reads only the headers.
    fn parse(_path: &Path, _bytes: &Bytes) -> Result<Vec<Image>, Damage>
    where
        Self: Sized,
    {
        Ok(Vec::new())
    }

    /// The image of this kind that `binary` carries, which serves it if it has no debug file.
    fn inside(_binary: &Image) -> Option<Image>
    where
        Self: Sized,
    {
        None
    }

    // Reading an image.

    fn symbols(&self, image: &Image) -> SymbolTable;

    /// It is asked for only if the image has lines.
    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>>;

    /// The stubs that lead to other files' functions, each under that function's name.
    fn stubs(&self, _image: &Image) -> SymbolTable {
        SymbolTable::default()
    }

    /// A debug file with what only its `binary` knows, if it lacks anything.
    fn completed_by(&self, _image: &Image, _binary: &Image) -> Option<Image> {
        None
    }

    /// Its functions by their indices, if its code is WebAssembly.
    fn as_wasm(&self) -> Option<&WasmSource> {
        None
    }

    // Pairing an image with a log, and with the other files of its build.

    /// Whose programs it is for.
    fn platform(&self) -> Platform;

    /// Whether `id`, as a log or another file has it, means the image whose id is `own`.
    fn is_same_id(&self, own: &BuildId, id: &BuildId) -> bool {
        id.stands_for(own)
    }

    /// Whether many builds have no id, so that ids do not show which binary a debug file belongs to.
    fn often_lacks_id(&self) -> bool {
        false
    }

    /// Whether it is a debug file whose content shows that it is `binary`'s, where no id does.
    fn describes(&self, _image: &Image, _binary: &Image) -> bool {
        false
    }

    fn debug_file_search<'a>(&self, _image: &'a Image) -> DebugFileSearch<'a> {
        DebugFileSearch::Gnu
    }

    /// Whether debuginfod servers keep the debug files of such binaries.
    fn is_served_by_debuginfod(&self) -> bool {
        false
    }

    /// Whether the user has asked that no such file be taken for a binary's debug file.
    fn is_disabled_by(&self, _search: &SearchPaths) -> bool {
        false
    }

    // What may be relied on.

    /// Whether each symbol's size covers just its function, so that a log's symbol or a call that
    /// disagrees with the sizes speaks against the file.
    fn sizes_cover_functions(&self) -> bool {
        false
    }

    /// Whether its symbols have the linker's names, and not the shorter ones of the source.
    fn has_linker_names(&self) -> bool {
        true
    }

    /// The part of `symbols` that is about the function at `address`, if that is quicker to make than all.
    fn symbols_around(&self, _image: &Image, _address: u64) -> Option<&SymbolTable> {
        None
    }

    /// Whether `symbols` is cheap. If not, `DebugInfo::symbol_at` names single addresses.
    fn has_symbol_table(&self) -> bool {
        true
    }

    /// Whether it has lines and inlined calls, but not all that `Image::has_debug_info` stands
    /// for. Full debug information of the same build is preferred to it.
    fn has_only_lines(&self) -> bool {
        false
    }

    /// Whether `Image::arch` can be held against a log.
    fn knows_processor(&self) -> bool {
        true
    }

    /// Whether `Layout::code_pages` lists the executable segments.
    fn knows_segments(&self) -> bool {
        true
    }
}

/// The functions of one kind that need no image, in a form that can be put in a list.
pub(super) struct Recognizer {
    pub has_magic: fn(&[u8]) -> bool,
    pub is_worth_parsing: fn(&[u8]) -> bool,
    pub id_in_head: fn(&[u8]) -> Option<BuildId>,
    pub parse: fn(&Path, &Bytes) -> Result<Vec<Image>, Damage>,
    pub inside: fn(&Image) -> Option<Image>,
}

impl Recognizer {
    pub const fn of<Source: SymbolSource>() -> Self {
        Self {
            has_magic: Source::has_magic,
            is_worth_parsing: Source::is_worth_parsing,
            id_in_head: Source::id_in_head,
            parse: Source::parse,
            inside: Source::inside,
        }
    }
}
