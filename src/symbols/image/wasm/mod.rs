//! WebAssembly modules, and their separate debug files.
//!
//! A module's own addresses are offsets in its file, as every runtime prints them. Its DWARF counts
//! from the start of the code section's content instead.

mod instructions;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use wasmparser::{BinaryReader, KnownCustom, Name, Parser, Payload, TypeRef};

pub use self::instructions::WasmEffect;
use super::dwarf::{BareLines, Dwarf, LiveCode};
use super::file::part;
use super::symbols::Entries;
use super::{
    Code, Companions, Damage, DebugInfo, Image, Layout, Platform, Scope, SymbolSource, SymbolTable,
};
use crate::model::frame::{Arch, BuildId};

type Instructions = Vec<(u64, WasmEffect)>;

#[derive(Clone, Default)]
pub struct WasmSource {
    /// The content of the code section. It is empty in a debug file, until its module completes that.
    code: Range<u64>,
    /// Imported functions take the first indices.
    imports: u32,
    /// In the order of their indices, which is that of their addresses.
    bodies: Vec<(Range<u64>, OnceLock<Instructions>)>,
}

impl WasmSource {
    /// The index of the function at `address`, and the instruction that begins there, if one does.
    pub fn instruction_at(&self, image: &Image, address: u64) -> Option<(u32, WasmEffect)> {
        let place = self.bodies.partition_point(|(body, _)| body.end <= address);
        let index = self.imports.checked_add(place.try_into().ok()?)?;
        let instructions = self.instructions(image, index)?;
        let found = instructions.binary_search_by_key(&address, |(at, _)| *at).ok()?;
        Some((index, instructions[found].1))
    }

    /// Whether another function's frame may lie directly above that of a call to this one.
    pub fn may_pass_on(&self, image: &Image, function: u32) -> bool {
        let has_tail_call = |all: &Instructions| all.iter().any(|it| it.1 == WasmEffect::TailCall);
        self.instructions(image, function).is_none_or(has_tail_call)
    }

    /// Where the function with this index starts, unless it is imported.
    pub fn entry_of(&self, function: u32) -> Option<u64> {
        self.body(function).map(|(body, _)| body.start)
    }

    fn body(&self, function: u32) -> Option<&(Range<u64>, OnceLock<Instructions>)> {
        self.bodies.get(function.checked_sub(self.imports)? as usize)
    }

    fn instructions(&self, image: &Image, function: u32) -> Option<&Instructions> {
        let (body, decoded) = self.body(function)?;
        let bytes = image.code.from(body.start)?.get(..(body.end - body.start) as usize)?;
        Some(decoded.get_or_init(|| instructions::decode(bytes, body.start)))
    }
}

impl SymbolSource for WasmSource {
    fn has_magic(head: &[u8]) -> bool {
        head.starts_with(b"\0asm\x01\0\0\0")
    }

    fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Image>, Damage> {
        let mut source = Self::default();
        let mut id = None;
        let (mut has_debug_info, mut has_all_symbols) = (false, false);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let is_function =
                            matches!(import?.ty, TypeRef::Func(_) | TypeRef::FuncExact(_));
                        source.imports = source.imports.saturating_add(is_function.into());
                    }
                }
                Payload::CodeSectionStart { unchecked_range, .. } => source.code = unchecked_range,
                Payload::CodeSectionEntry(body) => {
                    source.bodies.push((body.range(), OnceLock::new()))
                }
                Payload::CustomSection(section) => match section.name() {
                    ".debug_info" => has_debug_info = true,
                    "name" => has_all_symbols = true,
                    "build_id" => id = build_id(section.data()),
                    _ => {}
                },
                _ => {}
            }
        }
        let code = source.code.clone();
        let code_bytes =
            part(bytes, code.start, code.end - code.start).ok_or(Damage::CodePastEnd)?;
        let extent = code.clone();
        Ok(vec![Image {
            arch: Arch::Wasm,
            id,
            layout: Layout {
                extent,
                is_fixed: true,
                page_size: 1,
                address_bits: 64,
                ..Layout::default()
            },
            code: Code::new(vec![(code, code_bytes)]),
            has_debug_info,
            has_all_symbols,
            ..Image::new(source, path, bytes)
        }])
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        let mut entries = Entries::default();
        let payloads = Parser::new(0).parse_all(&image.bytes).map_while(Result::ok);
        for payload in payloads {
            let Payload::CustomSection(section) = payload else { continue };
            let KnownCustom::Name(lists) = section.as_known() else { continue };
            for list in lists.map_while(Result::ok) {
                let Name::Function(names) = list else { continue };
                for naming in names.into_iter().map_while(Result::ok) {
                    if let Some((body, _)) = self.body(naming.index) {
                        let size = body.end - body.start;
                        entries.add_function(naming.name.as_bytes(), body.start, size, true);
                    }
                }
            }
        }
        SymbolTable::new(entries, 0)
    }

    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        // Older linkers leave discarded functions at 0, where the section has its count of functions.
        let live = LiveCode::new(Some(1..self.code.end - self.code.start), None, false);
        let dwarf = Dwarf::new(&image.path, (&image.bytes, &image.pages), live, companions)?;
        Some(Box::new(CodeRelative { dwarf, start: self.code.start }))
    }

    fn completed_by(&self, image: &Image, module: &Image) -> Option<Image> {
        let source = module.source.as_wasm()?.clone();
        Some(Image {
            arch: Arch::Wasm,
            id: image.id.clone(),
            has_debug_info: image.has_debug_info,
            has_all_symbols: image.has_all_symbols,
            ..Image::new(source, &image.path, &image.bytes)
        })
    }

    /// Each function has a sequence of lines, which ends just where its body does.
    fn describes(&self, image: &Image, module: &Image) -> bool {
        let Some(code) = module.source.as_wasm() else { return false };
        if !self.bodies.is_empty() {
            return false;
        }
        let is_discarded = |start: u64| start == 0 || start >= i32::MAX as u64;
        let ends_body = |end: u64| {
            code.bodies.binary_search_by_key(&end, |(body, _)| body.end - code.code.start).is_ok()
        };
        let lines = BareLines::new(&image.bytes).unwrap_or_default();
        let mut live = lines.sequences().filter(|it| !is_discarded(it.start)).peekable();
        live.peek().is_some() && live.all(|sequence| ends_body(sequence.end))
    }

    fn platform(&self) -> Platform {
        Platform::Unix
    }

    fn often_lacks_id(&self) -> bool {
        true
    }

    fn as_wasm(&self) -> Option<&WasmSource> {
        Some(self)
    }
}

impl From<wasmparser::BinaryReaderError> for Damage {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::Refused(error.into())
    }
}

fn build_id(section: &[u8]) -> Option<BuildId> {
    let mut reader = BinaryReader::new(section, 0);
    let length = reader.read_var_u32().ok().filter(|&length| length > 0)?;
    Some(BuildId(reader.read_bytes(length as usize).ok()?.into()))
}

/// DWARF whose addresses count from `start`.
struct CodeRelative {
    dwarf: Dwarf,
    start: u64,
}

impl DebugInfo for CodeRelative {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        let mut scopes = self.dwarf.scopes(address.wrapping_sub(self.start));
        for scope in &mut scopes {
            scope.entry = scope.entry.map(|entry| entry.wrapping_add(self.start));
        }
        scopes
    }

    fn qualified_name(&self, address: u64, depth: usize) -> Option<Arc<str>> {
        self.dwarf.qualified_name(address.wrapping_sub(self.start), depth)
    }

    fn prepare(&self, addresses: &[u64]) {
        let relative: Vec<u64> =
            addresses.iter().filter_map(|it| it.checked_sub(self.start)).collect();
        self.dwarf.prepare(&relative);
    }
}
