//! Modules that a test describes in memory, so that it needs neither a file nor a compiler.
//!
//! ```text
//! let library = MadeUpModule::pie("libwork.so")
//!     .function("fail", 0x1000, 0x40, 10)
//!     .function("parse", 0x1040, 0x80, 20)
//!     .call(0x10, "fail", 23);
//! let modules = made_up::modules(&[&library]);
//! ```
//!
//! Here `library.return_address("parse", "fail")` is 0x1055. The five bytes before it are a real
//! x86-64 call and have line 23, and every other byte of `parse` has line 20.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::modules::Modules;
use crate::model::frame::{Arch, BuildId};
use crate::model::settings::Settings;
use crate::model::source::{Function, Location};
use crate::symbols::image::{
    Code, Companions, DebugInfo, Entries, Image, Layout, Platform, Scope, SymbolSource, SymbolTable,
};
use crate::symbols::names::path_map::PathMap;

const PAGE_SIZE: u64 = 0x1000;
const CALL_OPCODE: u8 = 0xe8;
const CALL_BYTES: u64 = 5;
/// This is `clc`. A `nop` would read as an indirect call after the last byte of a backward call.
const FILLER: u8 = 0xf8;

/// The `builds`, as if each had been given as a file operand. Each lies in a folder of its own,
/// so several may have one name.
pub fn modules(builds: &[&MadeUpModule]) -> Arc<Modules> {
    let path = |(number, build): (usize, &&MadeUpModule)| {
        PathBuf::from(format!("made-up-{number}")).join(&build.name)
    };
    let mut settings = Settings::default();
    settings.search.files = builds.iter().enumerate().map(path).collect();
    let modules = Modules::new(settings, PathMap::default()).expect("no file has to be read");
    for (build, path) in builds.iter().zip(&modules.settings.search.files) {
        modules.context.locator.pretend(build.image(path));
    }
    Arc::new(modules)
}

/// One build of a program or library for x86-64 Linux. Its addresses are the module's own.
#[derive(Clone, Debug)]
pub struct MadeUpModule {
    name: String,
    id: Option<BuildId>,
    /// Where its first byte has to be loaded, unless it can be loaded anywhere.
    fixed_base: Option<u64>,
    functions: Vec<MadeUpFunction>,
}

#[derive(Clone, Debug)]
struct MadeUpFunction {
    name: String,
    code: Range<u64>,
    line: u32,
    calls: Vec<MadeUpCall>,
}

#[derive(Clone, Debug)]
struct MadeUpCall {
    code: Range<u64>,
    callee: String,
    line: u32,
}

impl MadeUpModule {
    /// A module that can be loaded at any page. Its own addresses start at 0.
    pub fn pie(name: &str) -> Self {
        Self { name: name.into(), id: None, fixed_base: None, functions: Vec::new() }
    }

    /// A program whose first byte is always loaded at `base`.
    pub fn fixed(name: &str, base: u64) -> Self {
        Self { fixed_base: Some(base), ..Self::pie(name) }
    }

    pub fn build_id(self, id: &[u8]) -> Self {
        Self { id: Some(BuildId(id.into())), ..self }
    }

    /// Adds a function after the others. All of its code but its calls has `line`.
    pub fn function(mut self, name: &str, address: u64, size: u64, line: u32) -> Self {
        let free_from = self.functions.last().map_or(self.base(), |last| last.code.end);
        assert!(address >= free_from, "{name} starts before {free_from:#x}");
        let code = address..address + size;
        self.functions.push(MadeUpFunction { name: name.into(), code, line, calls: Vec::new() });
        self
    }

    /// Adds a direct call after the others of the latest function, `offset` bytes into it.
    /// The `callee` may be described later.
    pub fn call(mut self, offset: u64, callee: &str, line: u32) -> Self {
        let caller = self.functions.last_mut().expect("a call lies in a function");
        let start = caller.code.start + offset;
        let code = start..start + CALL_BYTES;
        let is_free = caller.calls.last().is_none_or(|last| last.code.end <= start);
        assert!(is_free && code.end <= caller.code.end, "the call to {callee} has no room");
        caller.calls.push(MadeUpCall { code, callee: callee.into(), line });
        self
    }

    /// The same code, from a source that has `lines` more at its top.
    pub fn lines_moved_by(mut self, lines: u32) -> Self {
        for function in &mut self.functions {
            function.line += lines;
            function.calls.iter_mut().for_each(|call| call.line += lines);
        }
        self
    }

    /// The address after the first call from `caller` to `callee`.
    pub fn return_address(&self, caller: &str, callee: &str) -> u64 {
        let call = self.named(caller).calls.iter().find(|call| call.callee == callee);
        call.unwrap_or_else(|| panic!("{caller} does not call {callee}")).code.end
    }

    fn named(&self, name: &str) -> &MadeUpFunction {
        let function = self.functions.iter().find(|function| function.name == name);
        function.unwrap_or_else(|| panic!("{} has no function {name}", self.name))
    }

    fn base(&self) -> u64 {
        self.fixed_base.unwrap_or(0)
    }

    /// The bytes at `text`, which holds all the functions.
    fn assemble(&self, text: &Range<u64>) -> Vec<u8> {
        let mut bytes = vec![FILLER; (text.end - text.start) as usize];
        for call in self.functions.iter().flat_map(|function| &function.calls) {
            let displacement = self.named(&call.callee).code.start.wrapping_sub(call.code.end);
            let at = (call.code.start - text.start) as usize;
            bytes[at] = CALL_OPCODE;
            bytes[at + 1..][..4].copy_from_slice(&(displacement as u32).to_le_bytes());
        }
        bytes
    }

    fn image(&self, path: &Path) -> Image {
        let ends = self.functions.first().zip(self.functions.last());
        let (first, last) = ends.expect("a module has a function");
        let text = first.code.start..last.code.end;
        let code = self.assemble(&text);
        // Files with the same bytes count as one build, so the bytes hold the whole description.
        let file = Bytes::from([&code, format!("{self:?}").as_bytes()].concat());
        let pages = text.start - text.start % PAGE_SIZE..text.end.next_multiple_of(PAGE_SIZE);

        let mut image = Image::new(self.clone(), path, &file);
        image.arch = Arch::X86_64;
        image.id.clone_from(&self.id);
        image.layout = Layout {
            extent: self.base()..text.end,
            is_fixed: self.fixed_base.is_some(),
            page_size: PAGE_SIZE,
            address_bits: 64,
            code_pages: vec![pages],
            text_start: text.start,
            ..Layout::default()
        };
        image.code = Code::new(vec![(text, code.into())]);
        image.has_debug_info = true;
        image.has_all_symbols = true;
        image
    }
}

impl SymbolSource for MadeUpModule {
    fn symbols(&self, _: &Image) -> SymbolTable {
        let mut entries = Entries::default();
        for MadeUpFunction { name, code, .. } in &self.functions {
            entries.add_function(name.as_bytes(), code.start, code.end - code.start, true);
        }
        SymbolTable::new(entries, 0)
    }

    fn debug_info(&self, _: &Image, _: Arc<dyn Companions>) -> Option<Box<dyn DebugInfo>> {
        Some(Box::new(self.clone()))
    }

    fn platform(&self) -> Platform {
        Platform::Unix
    }

    fn often_lacks_id(&self) -> bool {
        true
    }

    fn sizes_cover_functions(&self) -> bool {
        true
    }
}

impl DebugInfo for MadeUpModule {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        let Some(function) = self.functions.iter().find(|it| it.code.contains(&address)) else {
            return Vec::new();
        };
        let call = function.calls.iter().find(|call| call.code.contains(&address));
        let line = call.map_or(function.line, |call| call.line);
        let name = Some(function.name.as_str().into());
        vec![Scope {
            function: Some(Arc::new(Function { name, ..Function::default() })),
            entry: Some(function.code.start),
            location: Some(Location::new(format!("{}.c", self.name), line, 0)),
        }]
    }
}
