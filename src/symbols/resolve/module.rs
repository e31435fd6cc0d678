//! One build: its binary, its debug file, and what has been asked of them.

use std::sync::{Arc, OnceLock};

use bstr::BString;

use super::context::ModuleContext;
use super::results::{Extent, Lookup, enclosing};
use crate::model::answer::{Reason, Remedy, Unresolved};
use crate::model::source::SourceFrame;
use crate::symbols::image::call::{Boundary, ReturnIndex};
use crate::symbols::image::{DebugInfo, Image, Symbol, SymbolTable};
use crate::symbols::locate::{file_name, is_library_name};
use crate::symbols::names::demangler::Demangler;
use crate::util::parallel::{self, Memo};
use crate::util::text::printable;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Lookups that follow each other share a unit, so a thread takes several at a time.
const MOST_LOOKUPS_PER_TASK: usize = 64;
const TASKS: usize = 32;
/// Crashes come back to far fewer addresses than this.
const KEPT_LOOKUPS: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModuleId(pub(super) (usize, usize));

pub struct Module {
    /// The binary, or its debug file where there is none.
    pub image: Arc<Image>,
    /// Safe to print.
    pub path: Arc<str>,
    pub in_system: bool,
    /// Some frame's module has had its name, or some frame has been placed in it.
    pub has_been_of_use: AtomicBool,
    pub(super) context: Arc<ModuleContext>,
    pub(super) reached: Memo<(u64, u64, bool), Option<bool>>,
    pub(super) boundaries: Memo<u64, Option<Boundary>>,
    pub(super) lookups: Memo<u64, Arc<Lookup>>,
    /// The hash of each symbol's name with its address, sorted.
    pub(super) name_hashes: OnceLock<Vec<(u64, u64)>>,
    pub(super) by_name: Memo<BString, Arc<[Extent]>>,
    debug_file: OnceLock<Option<Arc<Image>>>,
    distant_debug_file: OnceLock<Option<Arc<Image>>>,
    symbols: OnceLock<SymbolTable>,
    debug_symbols: OnceLock<SymbolTable>,
    stubs: OnceLock<SymbolTable>,
    debug_info: OnceLock<Option<Box<dyn DebugInfo>>>,
    pub(super) call_density: OnceLock<f64>,
    pub(super) passes: AtomicUsize,
    pub(super) returns: OnceLock<Option<ReturnIndex>>,
}

impl Module {
    pub(super) fn new(image: Arc<Image>, context: Arc<ModuleContext>) -> Self {
        let path = image.path.as_os_str().as_encoded_bytes();
        Self {
            path: printable(path).into(),
            in_system: context.locator.system_by(path).is_some(),
            has_been_of_use: AtomicBool::new(false),
            image,
            context,
            lookups: Memo::default(),
            boundaries: Memo::default(),
            reached: Memo::default(),
            name_hashes: OnceLock::new(),
            by_name: Memo::default(),
            debug_file: OnceLock::new(),
            symbols: OnceLock::new(),
            stubs: OnceLock::new(),
            distant_debug_file: OnceLock::new(),
            debug_symbols: OnceLock::new(),
            debug_info: OnceLock::new(),
            call_density: OnceLock::new(),
            passes: AtomicUsize::new(0),
            returns: OnceLock::new(),
        }
    }

    pub fn demangler(&self) -> &Demangler {
        &self.context.demangler
    }

    pub fn id(&self) -> ModuleId {
        ModuleId(self.image.serial)
    }

    pub fn is_library(&self) -> bool {
        self.image.soname.is_some() || is_library_name(file_name(&self.image.path))
    }

    /// The file that has the debug information, or failing that the most symbols.
    pub fn debug_image(&self) -> &Image {
        if self.image.has_lines() {
            return &self.image;
        }
        let locator = &self.context.locator;
        let near = self.debug_file.get_or_init(|| locator.debug_file(&self.image));
        // A folder's binaries are all tried for frames without a module, and that must not fetch for each.
        let goes_far = near.as_ref().is_none_or(|it| !it.has_lines())
            && self.has_been_of_use.load(Ordering::Relaxed);
        let distant = goes_far.then(|| {
            self.distant_debug_file.get_or_init(|| locator.distant_debug_file(&self.image)).as_ref()
        });
        distant.flatten().or(near.as_ref()).unwrap_or(&self.image)
    }

    pub fn symbols(&self) -> &SymbolTable {
        self.debug_symbols.get().unwrap_or_else(|| match self.debug_image() {
            debug if debug.has_all_symbols && !std::ptr::eq(debug, &*self.image) => {
                self.debug_symbols.get_or_init(|| debug.symbols())
            }
            _ => self.symbols.get_or_init(|| self.image.symbols()),
        })
    }

    /// A table that has the symbols of the function at `address`, and perhaps no others.
    pub fn symbols_around(&self, address: u64) -> &SymbolTable {
        let debug = self.debug_image();
        debug.source.symbols_around(debug, address).unwrap_or_else(|| self.symbols())
    }

    /// The linker's name for the function that the PLT stub at `address` leads to.
    pub fn stub_target(&self, address: u64) -> Option<Symbol<'_>> {
        self.stubs.get_or_init(|| self.image.stubs()).functions_at(address).pop()
    }

    pub fn debug_info(&self) -> Option<&dyn DebugInfo> {
        let debug = Some(self.debug_image()).filter(|image| image.has_lines())?;
        self.debug_info
            .get_or_init(|| debug.debug_info(Arc::clone(&self.context.locator) as _))
            .as_deref()
    }

    /// Keeps of `addresses` those that have not been looked up yet, sorted and each once.
    pub fn retain_new(&self, addresses: &mut Vec<u64>) {
        // Forgetting now, and not when the table is full, spares the lookups that are about to be made.
        self.lookups.keep_at_most(KEPT_LOOKUPS);
        addresses.sort_unstable();
        addresses.dedup();
        addresses.retain(|address| self.lookups.get(address).is_none());
    }

    /// Looks up all of `addresses` at once, which is faster than one by one, and remembers them.
    pub fn prepare(&self, addresses: &[u64]) {
        let Some(debug_info) = self.debug_info() else { return };
        self.context.diagnostics.while_reading(&self.debug_image().path, || {
            let has_read_symbols = self.symbols.get().or(self.debug_symbols.get()).is_some();
            if !has_read_symbols && self.image.source.has_symbol_table() {
                parallel::join(
                    || addresses.first().map(|&it| self.symbols_around(it)),
                    || debug_info.prepare(addresses),
                );
            } else {
                debug_info.prepare(addresses);
            }
            // One of a first trace's lookups can take as long as all the others.
            let grain = (addresses.len() / TASKS).clamp(2, MOST_LOOKUPS_PER_TASK);
            parallel::map(addresses, grain, |&address| drop(self.lookup(address)));
        });
    }

    /// The global variable that holds `address`.
    pub fn variable(&self, address: u64) -> Option<Lookup> {
        let symbol = self.symbols().data_at(address)?;
        let enclosing = enclosing(&symbol);
        let frames: [SourceFrame; 1] = [self.context.demangler.function(&enclosing.name)];
        Some(Lookup { frames: frames.into(), enclosing: Some(enclosing), ..Lookup::default() })
    }

    /// Why an address in this module has no name.
    pub fn nameless(&self) -> Unresolved {
        let (path, has_debug_info) = (&self.path, self.debug_image().has_lines());
        let why = match self
            .context
            .locator
            .debug_file_refusal(&self.image)
            .filter(|_| !has_debug_info)
        {
            Some(unresolved) => unresolved,
            None if has_debug_info || self.debug_image().has_all_symbols => Unresolved::new(
                Reason::NoSymbol,
                format!(
                    "no function of {path} lies there; check the address, and that all of it was built with -g"
                ),
            ),
            None => Unresolved::new(
                Reason::NoSymbol,
                format!("{path} is stripped; pass its debug file or an unstripped copy"),
            ),
        };
        let could_fetch =
            !has_debug_info && self.image.id.is_some() && self.context.locator.could_fetch();
        if could_fetch { why.remedied_by(Remedy::Fetch) } else { why }
    }
}
