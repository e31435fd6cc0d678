//! A module's answers, put together as each tool does it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::names::Names;
use super::options::{Functions, Options, ReplyStyle};
use super::reply::{Reply, ReplyFrame, Variable};
use super::request::Kind;
use super::tool::Tool;
use crate::image::{FileFormat, Function, Scope, SectionTable, Symbol};
use crate::model::config::Query;
use crate::model::source::Location;
use crate::names::demangle::looks_mangled;
use crate::resolve::Module;
use crate::util::parallel;

pub struct Binary {
    pub section_table: SectionTable,
    module: Arc<Module>,
    names: Names,
    is_prepared: AtomicBool,
    local_files: OnceLock<HashMap<u64, Arc<str>>>,
}

impl Binary {
    pub fn new(module: Arc<Module>) -> Self {
        let section_table = module.image.section_table();
        Self {
            section_table,
            module,
            names: Names::default(),
            is_prepared: AtomicBool::new(false),
            local_files: OnceLock::new(),
        }
    }

    /// Loads what the requested `addresses` will need, all at once.
    pub fn prepare(&self, addresses: impl Iterator<Item = u64>, options: &Options) {
        let mut own: Vec<u64> = addresses.filter_map(|a| self.own_address(a, options)).collect();
        own.sort_unstable();
        own.dedup();
        if let Some(debug_info) = self.module.debug_info() {
            if self.is_prepared.swap(true, Ordering::Relaxed) {
                debug_info.prepare(&own);
            } else {
                parallel::join(|| self.module.symbols(), || debug_info.prepare(&own));
            }
        }
    }

    /// A symbol in GNU's protocol is only another way to write an address.
    pub fn gnu_address(&self, query: &Query) -> Option<u64> {
        match query {
            Query::Address(address) if self.section_table.is_32_bit => Some(address & 0xffff_ffff),
            Query::Address(address) => Some(*address),
            Query::Symbol { .. } => match self.places_named(query)[..] {
                [only] => Some(only),
                _ => None,
            },
        }
    }

    pub fn answer(&self, kind: Kind, query: &Query, options: &Options) -> Reply {
        let is_gnu = options.tool == Tool::GnuAddr2line;
        let address = match *query {
            Query::Address(_) if is_gnu => {
                self.gnu_address(query).and_then(|address| self.own_address(address, options))
            }
            Query::Address(address) => self.own_address(address, options),
            Query::Symbol { .. } if is_gnu => self.gnu_address(query),
            Query::Symbol { .. } if kind == Kind::Code => {
                let places = self.places_named(query).into_iter();
                let frames =
                    places.filter_map(|place| collapsed(self.frames(place, options), options));
                return Reply::Named(frames.filter(|frame| frame.location.is_some()).collect());
            }
            Query::Symbol { .. } => None,
        };
        match (kind, address) {
            (Kind::Code, Some(address)) => {
                let mut frames = self.frames(address, options);
                match options.style {
                    _ if options.inlines => {}
                    ReplyStyle::Gnu => frames.truncate(1),
                    _ => frames = collapsed(frames, options).into_iter().collect(),
                }
                Reply::Code(frames)
            }
            // In a relocatable file, nothing says which section's data is meant.
            (Kind::Data, Some(address)) if !self.section_table.is_relocatable => {
                Reply::Data(self.variable(address, options).unwrap_or_default())
            }
            _ => Reply::unknown(kind),
        }
    }

    /// The module's own address for one in a request.
    fn own_address(&self, requested: u64, options: &Options) -> Option<u64> {
        let SectionTable { sections, is_relocatable, image_base, .. } = &self.section_table;
        let layout = &self.module.image.layout;
        let address = requested.wrapping_sub(options.adjust_vma);
        let mut holding = sections.iter().filter(|s| address < s.addresses.end - s.addresses.start);
        let section = match &options.section {
            // Sections that are not loaded all claim address 0.
            Some(name) => {
                holding.find(|s| s.name == *name && (s.is_code || s.addresses.start > 0))?
            }
            None if *is_relocatable => holding.find(|section| section.is_code)?,
            None if options.relative_address => return image_base.checked_add(address),
            None if options.keep_tags || layout.extent.contains(&address) => return Some(address),
            None => return Some(layout.strip_pointer(address)),
        };
        Some(section.addresses.start + address)
    }

    /// Where `SYMBOL+OFFSET` lies in each function of that name that is long enough.
    fn places_named(&self, query: &Query) -> Vec<u64> {
        let &Query::Symbol { ref name, offset } = query else { return Vec::new() };
        let functions = self.module.functions_linked_as(name).into_iter();
        let fitting = functions.filter(|function| offset < function.size.max(1));
        fitting.filter_map(|function| function.address.checked_add(offset)).collect()
    }

    /// Innermost first.
    fn frames(&self, address: u64, options: &Options) -> Vec<ReplyFrame> {
        let debug_info = self.module.debug_info();
        let mut scopes = debug_info.map(|info| info.scopes(address)).unwrap_or_default();
        let symbol = self.symbol(address, scopes.last());
        if scopes.is_empty() && symbol.is_some() {
            scopes.push(Scope::default());
        }
        let outermost = scopes.len().saturating_sub(1);
        let frame =
            |(depth, scope)| self.frame(scope, symbol.filter(|_| depth == outermost), options);
        scopes.into_iter().enumerate().map(frame).collect()
    }

    fn frame(&self, scope: Scope, symbol: Option<Symbol<'_>>, options: &Options) -> ReplyFrame {
        let function = scope.function.as_deref();
        let is_gnu = options.tool == Tool::GnuAddr2line;
        let symbol = symbol.filter(|_| is_gnu || options.functions == Functions::Linkage);
        let linked = symbol.map(|symbol| Arc::<str>::from(symbol.printable_name()));
        let described = function.and_then(Function::symbol_name).cloned();
        let name = match options.functions {
            Functions::None => None,
            Functions::Short => function.and_then(|function| function.name.clone()),
            // A PDB's symbols are its procedures' short names.
            Functions::Linkage if is_gnu || self.module.debug_image().format == FileFormat::Pdb => {
                let has_linkage_name = function.is_some_and(|f| f.linkage_name.is_some());
                let fuller = linked.clone().filter(|name| !has_linkage_name && looks_mangled(name));
                fuller.or(described).or(linked)
            }
            Functions::Linkage => linked.or(described),
        };
        let start = symbol.map(|symbol| symbol.address).or(function.and(scope.entry));
        ReplyFrame {
            function: name.map(|name| self.names.spell(name, options)),
            location: scope.location.or_else(|| self.file_of(symbol?)),
            declared_at: function.and_then(|function| function.declared_at.clone()),
            start: start.map(|start| self.as_the_file_counts(start)),
        }
    }

    /// Of several names for the code, an exported one; then the one that its lines belong to.
    fn symbol(&self, address: u64, outermost: Option<&Scope>) -> Option<Symbol<'_>> {
        let aliases = self.module.symbols_at(address, outermost);
        let Some(&best) = aliases.first() else { return self.module.symbols().data_at(address) };
        if aliases.len() == 1 {
            return Some(best);
        }
        let lookup = self.module.lookup(address);
        let is_folded = !lookup.folded.is_empty();
        let mut fitting =
            aliases.into_iter().filter(|s| is_folded || s.is_global == best.is_global);
        let meant = lookup.enclosing.as_ref().map(|enclosing| enclosing.name.as_bytes());
        fitting.find(|alias| Some(alias.name) == meant).or(Some(best))
    }

    fn variable(&self, address: u64, options: &Options) -> Option<Variable> {
        let symbol =
            self.module.symbols().data_at(address).or_else(|| self.symbol(address, None))?;
        let declared_at =
            self.module.debug_info().and_then(|i| i.variable_declaration(symbol.address));
        Some(Variable {
            name: Some(self.names.spell(symbol.printable_name().into(), options)),
            start: symbol.address,
            size: symbol.size,
            declared_at: declared_at.or_else(|| self.file_of(symbol)),
        })
    }

    fn file_of(&self, symbol: Symbol<'_>) -> Option<Location> {
        if symbol.is_global {
            return None;
        }
        let files =
            self.local_files.get_or_init(|| self.module.debug_image().files_of_local_symbols());
        files.get(&symbol.address).map(|file| Location::new(&**file, 0, 0))
    }

    pub fn as_the_file_counts(&self, own: u64) -> u64 {
        let sections =
            self.section_table.sections.iter().take_while(|_| self.section_table.is_relocatable);
        let mut code = sections.filter(|section| section.is_code).map(|section| &section.addresses);
        own - code.find(|addresses| addresses.contains(&own)).map_or(0, |addresses| addresses.start)
    }
}

/// LLVM's one frame for an address: the innermost line, under the symbol that holds it.
fn collapsed(mut frames: Vec<ReplyFrame>, options: &Options) -> Option<ReplyFrame> {
    let outermost = frames.pop()?;
    Some(match frames.into_iter().next() {
        None => outermost,
        Some(innermost) if options.functions != Functions::Linkage => innermost,
        Some(innermost) => {
            ReplyFrame { function: outermost.function, start: outermost.start, ..innermost }
        }
    })
}
