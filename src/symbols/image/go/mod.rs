//! The table of functions and lines that Go's runtime reads for its own tracebacks.
//!
//! The runtime needs it, so it stays in a program that was linked with `-s -w`. `search` finds it in
//! a binary, and `table` reads it in the layouts of Go 1.18 and later.

mod search;
mod table;

use std::sync::Arc;

use self::table::GoTable;
use super::symbols::within_limit;
use super::{Companions, DebugInfo, Image, Platform, SymbolSource, SymbolTable};

pub struct GoSource {
    table: GoTable,
    platform: Platform,
    /// What the binary itself exports, which includes its functions in C.
    exported: Vec<(Vec<u8>, u64, u64)>,
}

impl SymbolSource for GoSource {
    fn inside(binary: &Image) -> Option<Image> {
        let table = search::table_in(&binary.bytes)?;
        let symbols =
            if binary.has_all_symbols { SymbolTable::default() } else { binary.symbols() };
        let exported = within_limit(symbols.functions().map(|it| (it.name, it.address, it.size)));
        let exported = exported.map(|(name, address, size)| (name.into(), address, size)).collect();
        let source = Self { table, platform: binary.source.platform(), exported };
        Some(Image {
            arch: binary.arch,
            id: binary.id.clone(),
            // A binary that has kept its symbols knows more of them.
            has_all_symbols: !binary.has_all_symbols,
            ..Image::new(source, &binary.path, &binary.bytes)
        })
    }

    fn symbols(&self, _: &Image) -> SymbolTable {
        let exported =
            self.exported.iter().map(|(name, address, size)| (&name[..], *address, *size));
        SymbolTable::of_functions(self.table.functions().chain(exported))
    }

    fn debug_info(&self, _: &Image, _: Arc<dyn Companions>) -> Option<Box<dyn DebugInfo>> {
        Some(Box::new(self.table.clone()))
    }

    fn platform(&self) -> Platform {
        self.platform
    }

    fn has_only_lines(&self) -> bool {
        true
    }
}
