//! From an address in a module to its source frames.

use std::sync::Arc;

use super::module::Module;
use super::results::{Lookup, enclosing};
use crate::image::{Scope, Symbol};
use crate::model::source::{Function, SourceFrame};
use crate::names::demangle::{looks_mangled, without_clone_marks};

impl Module {
    /// `address` is the module's own, and exact.
    pub fn lookup(&self, address: u64) -> Arc<Lookup> {
        self.lookups.get_or_compute(&address, || Arc::new(self.look_up_afresh(address)))
    }

    fn look_up_afresh(&self, address: u64) -> Lookup {
        let scopes = self.debug_info().map(|info| info.scopes(address)).unwrap_or_default();
        let outermost = scopes.last();
        let aliases = self.symbols_at(address, outermost.and_then(|scope| scope.entry));
        let function = outermost.and_then(|scope| scope.function.as_deref());
        let symbol = self.symbol_of(function, &aliases).map(enclosing);
        let folded = self.folded(&aliases);
        let mut frames = self.frames(&scopes, symbol.as_ref().map(|symbol| &symbol.name));
        if let Some(outermost) = frames.last_mut() {
            outermost.folded = !folded.is_empty();
        }
        let exported =
            aliases.first().filter(|best| best.is_global && folded.is_empty()).map(enclosing);
        let described = outermost.filter(|_| function.is_some()).and_then(|scope| scope.entry);
        Lookup {
            frames: frames.into(),
            entry: described.or(symbol.as_ref().map(|symbol| symbol.address)),
            enclosing: exported.or(symbol).filter(|symbol| !symbol.name.contains(".cold")),
            folded,
        }
    }

    /// A symbol with no size holds only its own address, unless lines run on from it to the `entry`.
    /// That is where the debug information has the outermost function at `address` start.
    pub fn symbols_at(&self, address: u64, entry: Option<u64>) -> Vec<Symbol<'_>> {
        let mut aliases = self.symbols().functions_at(address);
        if aliases.is_empty() {
            let from = entry.unwrap_or(address);
            aliases.extend(self.symbols().sizeless_before(address).filter(|s| s.address >= from));
        }
        aliases
    }

    /// Among the names of one address, the one that the debug information means.
    fn symbol_of<'a>(
        &self,
        function: Option<&Function>,
        aliases: &'a [Symbol<'a>],
    ) -> Option<&'a Symbol<'a>> {
        let meant = function.and_then(Function::symbol_name).filter(|_| aliases.len() > 1);
        let named = meant.and_then(|meant| {
            let exact = aliases.iter().find(|symbol| symbol.name == meant.as_bytes());
            let spelled = format!("{}{meant}", meant.len());
            exact.or_else(|| {
                aliases.iter().find(|symbol| symbol.printable_name().contains(&spelled))
            })
        });
        named.or(aliases.first())
    }

    fn folded(&self, aliases: &[Symbol<'_>]) -> Vec<Arc<str>> {
        if aliases.len() < 2 || !self.image.may_fold {
            return Vec::new();
        }
        let names: Vec<Arc<str>> = aliases.iter().map(|s| s.printable_name().into()).collect();
        let readable = |name| self.context.demangler.function(name).function.unwrap_or_default();
        let first = readable(&names[0]);
        // A runtime's reserved names for one function, such as `__interceptor_free` for `free`.
        let is_alias = |long: &str, short: &str| {
            long == short
                || (long.starts_with('_') && long.ends_with(short.trim_start_matches('_')))
        };
        let mut others = names[1..].iter().map(readable);
        if others.all(|other| is_alias(&other, &first) || is_alias(&first, &other)) {
            return Vec::new();
        }
        names
    }

    /// The frames of the folded function `symbol` at `address`, if they can be told apart.
    pub fn folded_frames(&self, address: u64, symbol: &Arc<str>) -> Option<Vec<SourceFrame>> {
        let mut frames = self.lookup(address).frames.to_vec();
        let survivor = frames.last_mut()?;
        let wanted = self.context.demangler.function(symbol);
        if survivor.function == wanted.function {
            survivor.folded = false;
            return Some(frames);
        }
        let has_lines = survivor.location.is_some();
        match self
            .debug_info()
            .and_then(|info| info.folded_scopes(address, without_clone_marks(symbol)))
        {
            Some(scopes) => Some(self.frames(&scopes, Some(symbol))),
            // With lines, but none of its own, the symbol may be a mere alias.
            None => (!has_lines).then(|| vec![wanted]),
        }
    }

    fn frames(&self, scopes: &[Scope], symbol: Option<&Arc<str>>) -> Vec<SourceFrame> {
        let Some((outermost, inlined)) = scopes.split_last() else {
            return symbol.iter().map(|symbol| self.context.demangler.function(symbol)).collect();
        };
        let frame = |scope: &Scope, symbol, inlined| SourceFrame {
            location: scope.location.clone().map(|location| self.context.path_map.apply(location)),
            described: scope.function.clone(),
            entry: scope.entry,
            inlined,
            ..self.name(scope.function.as_deref(), symbol)
        };
        let inlined = inlined.iter().map(|scope| frame(scope, None, true));
        let mut frames: Vec<SourceFrame> =
            inlined.chain([frame(outermost, symbol, false)]).collect();
        frames.retain(|frame| frame.function.is_some() || frame.location.is_some());
        frames
    }

    /// A mangled name says the most, wherever it comes from; next comes the name in the source.
    fn name(&self, function: Option<&Function>, symbol: Option<&Arc<str>>) -> SourceFrame {
        let linkage_name = function.and_then(|function| function.linkage_name.as_ref());
        let linker_name = linkage_name.or(symbol);
        let is_mangled = |name: &&Arc<str>| {
            looks_mangled(name) || self.context.demangler.demangled(name).is_some()
        };
        match (linker_name.filter(is_mangled), function.and_then(|f| f.name.as_ref())) {
            (None, Some(name)) => {
                SourceFrame { function: Some(Arc::clone(name)), ..SourceFrame::default() }
            }
            _ => linker_name.map(|name| self.context.demangler.function(name)).unwrap_or_default(),
        }
    }
}
