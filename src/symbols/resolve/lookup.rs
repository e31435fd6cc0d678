//! From an address in a module to its source frames.

use std::sync::Arc;

use super::module::Module;
use super::results::{Lookup, enclosing};
use crate::model::source::{Function, SourceFrame};
use crate::symbols::image::{Scope, Symbol};
use crate::symbols::names::demangle::{is_split_part, without_clone_marks};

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
        let qualified = |depth| self.debug_info()?.qualified_name(address, depth);
        let mut frames =
            self.frames(&scopes, symbol.as_ref().map(|symbol| &symbol.name), qualified);
        if frames.is_empty() && self.image.code.contains(address) {
            frames.extend(self.name_of_stub(address));
        }
        if let Some(outermost) = frames.last_mut() {
            outermost.folded =
                !folded.is_empty() || self.debug_info().is_some_and(|it| it.is_folded(address));
        }
        let exported =
            aliases.first().filter(|best| best.is_global && folded.is_empty()).map(enclosing);
        let described = outermost.filter(|_| function.is_some()).and_then(|scope| scope.entry);
        Lookup {
            frames: frames.into(),
            entry: described.or(symbol.as_ref().map(|symbol| symbol.address)),
            enclosing: exported.or(symbol).filter(|symbol| !is_split_part(&symbol.name)),
            folded,
        }
    }

    /// A symbol with no size holds only its own address, unless lines run on from it to the `entry`.
    /// That is where the debug information has the outermost function at `address` start.
    pub fn symbols_at(&self, address: u64, entry: Option<u64>) -> Vec<Symbol<'_>> {
        let described =
            || self.debug_info().and_then(|it| it.symbol_at(address)).into_iter().collect();
        // Making a table of a symbol file's functions would read all of it.
        if !self.image.source.has_symbol_table() {
            return described();
        }
        let mut aliases = self.symbols_around(address).functions_at(address);
        if aliases.is_empty() {
            aliases = described();
        }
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
        let readable =
            |name| self.demangler().function(name).compared_name().unwrap_or_default().to_owned();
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
        if survivor.compared_name() == wanted.compared_name() {
            survivor.folded = false;
            return Some(frames);
        }
        let has_lines = survivor.location.is_some();
        match self
            .debug_info()
            .and_then(|info| info.folded_scopes(address, without_clone_marks(symbol)))
        {
            Some(scopes) => Some(self.frames(&scopes, Some(symbol), |_| None)),
            // With lines, but none of its own, the symbol may be a mere alias.
            None => (!has_lines).then(|| vec![wanted]),
        }
    }

    /// `qualified` gives the name with its scopes for each of `scopes`, by its place among them.
    fn frames(
        &self,
        scopes: &[Scope],
        symbol: Option<&Arc<str>>,
        qualified: impl Fn(usize) -> Option<Arc<str>>,
    ) -> Vec<SourceFrame> {
        if scopes.is_empty() {
            return symbol.iter().map(|symbol| self.name_of_symbol(symbol)).collect();
        }

        let frame = |(depth, scope): (usize, &Scope)| {
            let inlined = depth + 1 < scopes.len();
            SourceFrame {
                location: scope
                    .location
                    .clone()
                    .map(|location| self.context.path_map.apply(location)),
                described: scope.function.clone(),
                entry: scope.entry,
                inlined,
                ..self.name(scope.function.as_deref(), symbol.filter(|_| !inlined), || {
                    qualified(depth)
                })
            }
        };
        let mut frames: Vec<SourceFrame> = scopes.iter().enumerate().map(frame).collect();
        frames.retain(|frame| frame.function.is_some() || frame.location.is_some());
        frames
    }
}
