//! The frames that a request asks the engine about, and its answers in each tool's terms.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::names::NameSpeller;
use super::options::{FunctionNames, Options, ReplyStyle};
use super::reply::{Reply, ReplyFrame, Variable};
use super::request::RequestKind;
use super::tool::Tool;
use crate::cli::config::Query;
use crate::model::answer::{Answer, EnclosingSymbol};
use crate::model::frame::{Frame, PcKind, Subject};
use crate::model::source::{Function, Location, SourceFrame};
use crate::symbols::image::SectionTable;
use crate::symbols::names::demangle::looks_mangled;
use crate::symbols::resolve::{Module, enclosing};

pub struct ServedBinary {
    pub section_table: SectionTable,
    pub module: Arc<Module>,
    names: NameSpeller,
    /// The source file of each local symbol, by its address.
    local_files: OnceLock<HashMap<u64, Arc<str>>>,
}

impl ServedBinary {
    pub fn new(module: Arc<Module>) -> Self {
        let section_table = module.image.section_table();
        Self { section_table, module, names: NameSpeller::default(), local_files: OnceLock::new() }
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

    /// What to ask the engine. A name stands for an address in each function that has it.
    pub fn frames_for(&self, kind: RequestKind, query: &Query, options: &Options) -> Vec<Frame> {
        let is_gnu = options.tool == Tool::GnuAddr2line;
        let own = |address| self.own_address(address, options);
        let addresses = match *query {
            Query::Address(_) if is_gnu => Vec::from_iter(self.gnu_address(query).and_then(own)),
            Query::Address(address) => Vec::from_iter(own(address)),
            Query::Symbol { .. } if is_gnu => Vec::from_iter(self.gnu_address(query)),
            Query::Symbol { .. } if kind == RequestKind::Code => self.places_named(query),
            Query::Symbol { .. } => Vec::new(),
        };
        let subject = match kind {
            RequestKind::Code => Subject::Code,
            // In a relocatable file, nothing says which section's data is meant.
            RequestKind::Data if !self.section_table.is_relocatable => Subject::Data,
            RequestKind::Data | RequestKind::Frame => return Vec::new(),
        };
        // The caller has done any adjusting that it wants, so an address is looked up as it is.
        let frame = |address| Frame {
            subject: subject.clone(),
            ..Frame::new(PcKind::Adjusted).with_offset(address)
        };
        addresses.into_iter().map(frame).collect()
    }

    /// `answers` are those for `frames_for`.
    pub fn reply(
        &self,
        kind: RequestKind,
        query: &Query,
        answers: &[Answer],
        options: &Options,
    ) -> Reply {
        let is_by_name =
            matches!(query, Query::Symbol { .. }) && options.tool != Tool::GnuAddr2line;
        match (kind, answers) {
            (RequestKind::Code, _) if is_by_name => {
                let frames = answers
                    .iter()
                    .filter_map(|answer| collapsed(self.frames(answer, options), options));
                Reply::Named(frames.filter(|frame| frame.location.is_some()).collect())
            }
            (RequestKind::Code, [answer]) => {
                let mut frames = self.frames(answer, options);
                if !options.inlines && options.style == ReplyStyle::Gnu {
                    frames.truncate(1);
                } else if !options.inlines {
                    frames = Vec::from_iter(collapsed(frames, options));
                }
                Reply::Code(frames)
            }
            (RequestKind::Data, [answer]) => {
                Reply::Data(self.variable(answer, options).unwrap_or_default())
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
    fn frames(&self, answer: &Answer, options: &Options) -> Vec<ReplyFrame> {
        let symbol = self.symbol(answer);
        let Some((outermost, inlined)) = answer.symbols.split_last() else {
            let bare = |symbol| self.frame(&SourceFrame::default(), Some(symbol), options);
            return symbol.iter().map(bare).collect();
        };
        let inlined = inlined.iter().map(|source| self.frame(source, None, options));
        inlined.chain([self.frame(outermost, symbol.as_ref(), options)]).collect()
    }

    fn frame(
        &self,
        source: &SourceFrame,
        symbol: Option<&EnclosingSymbol>,
        options: &Options,
    ) -> ReplyFrame {
        let function = source.described.as_deref();
        let is_gnu = options.tool == Tool::GnuAddr2line;
        let uses_symbol = is_gnu || options.functions == FunctionNames::Linkage;
        let symbol = if uses_symbol { symbol } else { None };
        let linked = symbol.map(|symbol| Arc::clone(&symbol.name));
        let described = function.and_then(Function::symbol_name).cloned();
        let name = match options.functions {
            FunctionNames::None => None,
            FunctionNames::Short => function.and_then(|function| function.name.clone()),
            FunctionNames::Linkage
                if is_gnu || !self.module.debug_image().source.has_linker_names() =>
            {
                let has_linkage_name = function.is_some_and(|f| f.linkage_name.is_some());
                let fuller = linked.clone().filter(|name| !has_linkage_name && looks_mangled(name));
                fuller.or(described).or(linked)
            }
            FunctionNames::Linkage => linked.or(described),
        };
        let start = symbol.map(|symbol| symbol.address).or(function.and(source.entry));
        ReplyFrame {
            function: name.map(|name| self.names.spell(name, self.module.demangler(), options)),
            location: source.location.clone().or_else(|| self.file_of(symbol?)),
            declared_at: function.and_then(|function| function.declared_at.clone()),
            start: start.map(|start| self.as_the_file_counts(start)),
        }
    }

    /// Of several names for the code, an exported one; then the one that its lines belong to.
    fn symbol(&self, answer: &Answer) -> Option<EnclosingSymbol> {
        let (address, outermost) = (answer.offset?, answer.symbols.last());
        let aliases = self.module.symbols_at(address, outermost.and_then(|source| source.entry));
        let Some(best) = aliases.first() else {
            return self.module.symbols().data_at(address).as_ref().map(enclosing);
        };
        let is_folded = outermost.is_some_and(|source| source.folded);
        let mut fitting = aliases.iter().filter(|s| is_folded || s.is_global == best.is_global);
        let meant = answer.enclosing.as_ref().map(|symbol| symbol.name.as_bytes());
        Some(enclosing(fitting.find(|alias| Some(alias.name) == meant).unwrap_or(best)))
    }

    /// LLVM also names the function, if it is asked for data at the address of one.
    fn variable(&self, answer: &Answer, options: &Options) -> Option<Variable> {
        let symbol = answer.enclosing.clone().or_else(|| self.symbol(answer))?;
        let declared_at =
            self.module.debug_info().and_then(|i| i.variable_declaration(symbol.address));
        Some(Variable {
            name: Some(self.names.spell(
                Arc::clone(&symbol.name),
                self.module.demangler(),
                options,
            )),
            start: symbol.address,
            size: symbol.size,
            declared_at: declared_at.or_else(|| self.file_of(&symbol)),
        })
    }

    fn file_of(&self, symbol: &EnclosingSymbol) -> Option<Location> {
        if symbol.is_global {
            return None;
        }
        let files =
            self.local_files.get_or_init(|| self.module.debug_image().files_of_local_symbols());
        files.get(&symbol.address).map(|file| Location::new(&**file, 0, 0))
    }

    /// In a relocatable file, each section of code counts its addresses from 0.
    pub fn as_the_file_counts(&self, own: u64) -> u64 {
        let SectionTable { sections, is_relocatable, .. } = &self.section_table;
        if *is_relocatable
            && let Some(section) =
                sections.iter().find(|it| it.is_code && it.addresses.contains(&own))
        {
            return own - section.addresses.start;
        }
        own
    }
}

/// LLVM's one frame for an address: the innermost line, under the symbol that holds it.
fn collapsed(mut frames: Vec<ReplyFrame>, options: &Options) -> Option<ReplyFrame> {
    let outermost = frames.pop()?;
    Some(match frames.into_iter().next() {
        None => outermost,
        Some(innermost) if options.functions != FunctionNames::Linkage => innermost,
        Some(innermost) => {
            ReplyFrame { function: outermost.function, start: outermost.start, ..innermost }
        }
    })
}
