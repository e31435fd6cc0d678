//! A module's functions by the names that logs give them.

use std::hash::BuildHasher;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use foldhash::fast::FixedState;

use super::module::Module;
use super::results::Extent;
use crate::symbols::image::Symbol;

impl Module {
    /// The functions that the linker calls `symbol`.
    pub fn functions_linked_as(&self, symbol: &[u8]) -> Vec<Extent> {
        let hash = |name: &[u8]| FixedState::default().hash_one(name);
        let hashes = self.name_hashes.get_or_init(|| {
            let all = self.symbols().functions();
            let mut hashes: Vec<_> =
                all.map(|symbol| (hash(symbol.name), symbol.address)).collect();
            hashes.sort_unstable();
            hashes.dedup();
            hashes
        });
        let wanted = hash(symbol);
        let alike = &hashes[hashes.partition_point(|(hash, _)| *hash < wanted)..];
        let alike = alike.iter().take_while(|(hash, _)| *hash == wanted);
        let symbols = alike.flat_map(|&(_, address)| self.symbols().functions_starting_at(address));
        extents(symbols.filter(|candidate| candidate.name == symbol))
    }

    /// The functions that `name` may mean, be it mangled, or demangled by any tool.
    pub fn functions_named(&self, name: &BString) -> Arc<[Extent]> {
        self.by_name.get_or_compute(name, || {
            let unversioned = name
                .split_once_str("@GLIBC")
                .map_or(&name[..], |(name, _)| name.trim_end_with(|c| c == '@'));
            let exact = self.functions_linked_as(unversioned);
            if exact.is_empty() { self.functions_demangled_as(name) } else { exact }.into()
        })
    }

    /// Demanglers differ in details, so a name that matches none exactly matches its overloads.
    fn functions_demangled_as(&self, name: &[u8]) -> Vec<Extent> {
        let wanted = skeleton(name);
        let last = wanted.rsplit_str("::").next().unwrap_or_default();
        let last = last.strip_prefix(b"~").unwrap_or(last);
        if last.is_empty() || last.starts_with(b"operator") {
            return Vec::new();
        }
        let finder = memchr::memmem::Finder::new(last);
        let (mut exact, mut overloads) = (Vec::new(), Vec::new());
        for symbol in self.symbols().functions().filter(|symbol| finder.find(symbol.name).is_some())
        {
            let frame = self.demangler().function(&symbol.printable_name().into());
            match frame.function().filter(|_| frame.mangled.is_some()) {
                Some(_) if frame.compared_name().is_some_and(|it| it.as_bytes() == name) => {
                    exact.push(symbol)
                }
                Some(readable) if skeleton(readable.as_bytes()) == wanted => overloads.push(symbol),
                _ => {}
            }
        }
        extents(if exact.is_empty() { overloads } else { exact }.into_iter())
    }
}

fn extents<'a>(symbols: impl Iterator<Item = Symbol<'a>>) -> Vec<Extent> {
    let extent = |Symbol { address, size, .. }| Extent { address, size };
    let mut extents: Vec<Extent> = symbols.map(extent).collect();
    extents.sort_unstable();
    extents.dedup_by_key(|extent| extent.address);
    extents
}

/// `ns::Class::method`, without return type, template arguments, parameters or qualifiers.
fn skeleton(name: &[u8]) -> Vec<u8> {
    let name = name.replace("(anonymous namespace)", "");
    let mut depth = 0_usize;
    let mut kept = Vec::new();
    for byte in name {
        match byte {
            b'<' => depth += 1,
            b'>' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            b'(' => break,
            b' ' | b'*' | b'&' => kept.clear(),
            _ => kept.push(byte),
        }
    }
    kept
}
