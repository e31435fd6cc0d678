//! Symbol files that hold only functions, lines and inlined calls: LLVM's GSYM and Breakpad's `.sym`.

pub mod breakpad;
pub mod gsym;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::code::Code;
use super::debug_info::Scope;
use super::layout::Layout;
use super::symbols::{Symbol, SymbolTable};
use crate::model::source::{Function, Location};
use crate::symbols::names::demangle::looks_mangled;

use crate::util::text::printable;

/// An inlined function, and where it is called.
struct InlinedCall<'a> {
    name: &'a [u8],
    entry: u64,
    site: Option<Location>,
}

/// `calls` are those that hold the address, outermost first, and `place` is its own line.
fn scopes(
    function: Symbol<'_>,
    calls: Vec<InlinedCall<'_>>,
    place: Option<Location>,
) -> Vec<Scope> {
    let mut scopes = vec![scope(function.name, function.address)];
    for call in calls {
        if let Some(caller) = scopes.last_mut() {
            caller.location = call.site;
        }
        scopes.push(scope(call.name, call.entry));
    }
    scopes.reverse();
    scopes[0].location = place;
    scopes
}

fn scope(name: &[u8], entry: u64) -> Scope {
    let name = printable(name);
    let mut function = Function::default();
    if looks_mangled(&name) {
        function.linkage_name = Some(name.into());
    } else if !name.is_empty() {
        function.name = Some(name.into());
    }
    Scope { function: Some(Arc::new(function)), entry: Some(entry), location: None }
}

fn symbol(name: &[u8], address: u64, size: u64) -> Symbol<'_> {
    Symbol { address, size, is_global: true, is_resolver: false, name }
}

fn table<'a>(functions: impl Iterator<Item = Symbol<'a>>) -> SymbolTable {
    SymbolTable::of_functions(functions.map(|it| (it.name, it.address, it.size)))
}

/// Neither format says where sections lie, so all that follows the first function counts as code.
fn layout(base: u64, code: Range<u64>) -> (Layout, Code) {
    let layout = Layout {
        extent: base..code.end.max(base),
        page_size: 0x1000,
        address_bits: 64,
        ..Layout::default()
    };
    (layout, Code::new(vec![(code, Bytes::new())]))
}
