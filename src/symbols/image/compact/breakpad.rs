//! Breakpad's text symbol files. Addresses count from the module's first byte.
//!
//! ```text
//! MODULE Linux x86_64 417ED21FC47073174D0D6EA0FD2077B80 libwork.so
//! FILE 0 /src/work.c
//! INLINE_ORIGIN 0 scan_outer
//! FUNC 1250 45 0 parse
//! INLINE 0 51 0 0 1263 23
//! 1263 5 34 0
//! ```

use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashMap;
use memchr::memmem;

use super::InlinedCall;
use crate::model::frame::{Arch, BuildId};
use crate::model::source::Location;
use crate::symbols::image::{
    Companions, Damage, DebugInfo, Image, Platform, Scope, Symbol, SymbolSource, SymbolTable, pe,
};
use crate::util::fields::swap_guid_fields;
use crate::util::limits;
use crate::util::number::parse as number;
use crate::util::text::printable;

pub struct BreakpadSource;

impl SymbolSource for BreakpadSource {
    fn has_magic(head: &[u8]) -> bool {
        let words: Vec<&[u8]> = head[..head.len().min(64)].splitn_str(4, " ").collect();
        matches!(words[..], [b"MODULE", _, _, id] if id.len() >= 4 && id.iter().take(32).all(u8::is_ascii_hexdigit))
    }

    fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Image>, Damage> {
        Ok(vec![image(path, bytes, None)?])
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        Breakpad::new(image).symbols()
    }

    fn debug_info(&self, image: &Image, _: Arc<dyn Companions>) -> Option<Box<dyn DebugInfo>> {
        Some(Box::new(Breakpad::new(image)))
    }

    fn completed_by(&self, alone: &Image, binary: &Image) -> Option<Image> {
        image(&alone.path, &alone.bytes, Some(binary)).ok()
    }

    /// The system in its first line decides only how its id and its base are read.
    fn platform(&self) -> Platform {
        Platform::Unix
    }

    /// Without a `CODE_ID`, the file has only 16 bytes of an id, cut or padded.
    fn is_same_id(&self, own: &BuildId, id: &BuildId) -> bool {
        let is_cut = own.0.len() == 16 && (id.0.starts_with(&own.0) || own.stands_for(id));
        id.stands_for(own) || is_cut
    }

    fn has_symbol_table(&self) -> bool {
        false
    }

    fn has_only_lines(&self) -> bool {
        true
    }

    /// Its first line names one, but in words that are not all known here.
    fn knows_processor(&self) -> bool {
        false
    }

    fn knows_segments(&self) -> bool {
        false
    }
}

/// `binary` says where the module's first byte is in its own addresses.
fn image(path: &Path, bytes: &Bytes, binary: Option<&Image>) -> Result<Image, Damage> {
    let mut lines = bytes.lines();
    let [_, system, arch, id, name] =
        fields(lines.next().unwrap_or_default()).ok_or(Damage::WrongFirstLine)?;
    let guid = id.get(..32).and_then(|it| hex::decode_to_array(it).ok());
    let mut guid: [u8; 16] = guid.ok_or(Damage::WrongId)?;
    let arch = Arch::from_name(arch).unwrap_or(Arch::Other);
    let (id, other_bases): (_, &[u64]) = match (&system.to_ascii_lowercase()[..], arch) {
        (b"windows", _) => (
            pe::build_id(guid, number(&id[32..], 16).unwrap_or(0) as u32),
            &[0x40_0000, 0x1000_0000, 0x1_4000_0000, 0x1_8000_0000],
        ),
        (b"mac" | b"ios", _) => (BuildId(guid.into()), &[0x1_0000_0000]),
        _ => {
            // The start of the build id, printed as a GUID's three little-endian numbers are.
            swap_guid_fields(&mut guid);
            let whole = lines.take(8).find_map(|it| {
                BuildId::from_hex(it.strip_prefix(b"INFO CODE_ID ")?.split_str(" ").next()?)
            });
            // Where GNU ld and lld put a program that is not position-independent.
            let bases: &[u64] = match arch {
                Arch::X86_64 | Arch::Arm64 => &[0x40_0000, 0x20_0000],
                Arch::X86 => &[0x804_8000, 0x40_0000],
                _ => &[0x1_0000],
            };
            (whole.unwrap_or(BuildId(guid.into())), bases)
        }
    };
    let base = binary.map_or(0, |it| it.layout.extent.start);
    let size = end_of_code(bytes).ok_or(Damage::NoFunction)?;
    let (mut layout, code) = super::layout(base, base..base.saturating_add(size));
    layout.other_bases = other_bases.into();
    Ok(Image {
        arch,
        id: Some(id),
        layout,
        code,
        soname: Some(name.into()),
        ..Image::new(BreakpadSource, path, bytes)
    })
}

/// The last field takes the rest of the line.
fn fields<const N: usize>(line: &[u8]) -> Option<[&[u8]; N]> {
    let mut words = line.splitn(N, |&byte| byte == b' ');
    let fields = std::array::from_fn(|_| words.next());
    fields[N - 1].is_some().then(|| fields.map(Option::unwrap_or_default))
}

fn line_at(text: &[u8], start: usize) -> &[u8] {
    let rest = &text[start..];
    rest[..rest.len().min(limits::NAME_BYTES)].lines().next().unwrap_or_default()
}

/// The text before the names of inlined functions that some writers put last, and those names.
fn split_at_last_origins(text: &[u8]) -> (&[u8], &[u8]) {
    let is_origin =
        |line: &&[u8]| line.starts_with(b"INLINE_ORIGIN ") || line.trim_ascii().is_empty();
    let origins = text.lines_with_terminator().rev().take_while(is_origin);
    // They start with the line feed before them, as the search for a record expects.
    let start = text.len() - origins.map(<[u8]>::len).sum::<usize>();
    (&text[..start], &text[start.saturating_sub(1)..])
}

/// The text before the rules for unwinding, which follow the functions and are much of the file.
fn without_stack_records(text: &[u8]) -> &[u8] {
    let (text, _) = split_at_last_origins(text);
    let next_line =
        |at: usize| memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |it| at + it + 1);
    let (mut low, mut high) = (0, text.len());
    while low < high {
        let middle = low.midpoint(high);
        let rest = &text[next_line(middle)..];
        if rest.is_empty() || rest.starts_with(b"STACK ") {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    &text[..next_line(low)]
}

/// Functions are sorted, so a store of many builds is searched without reading any of them through.
fn end_of_code(text: &[u8]) -> Option<u64> {
    let text = without_stack_records(text);
    let last_function = memmem::rfind(text, b"\nFUNC ");
    let rest = last_function.unwrap_or(0);
    let record = |at: usize| FunctionRecord::read(line_at(text, at + 1));
    // For a program with fixed addresses, dump_syms forgets to take the base off a section's.
    let mut publics =
        memmem::rfind_iter(&text[rest..], b"\nPUBLIC ").filter_map(|at| record(rest + at));
    let records = last_function
        .and_then(record)
        .into_iter()
        .chain(publics.find(|it| !is_placeholder(it.name)));
    records.map(|it| it.address.saturating_add(it.size.max(1))).max()
}

/// Such as `<name omitted>` and `<.plt ELF section in app>`, but not Rust's `<T as U>::f`.
fn is_placeholder(name: &[u8]) -> bool {
    name.starts_with(b"<") && name.ends_with(b">") && !name.contains_str("::")
}

/// A `FUNC` or a `PUBLIC` line.
struct FunctionRecord<'a> {
    address: u64,
    /// 0 for `PUBLIC`.
    size: u64,
    /// Other functions have the same code.
    is_multiple: bool,
    name: &'a [u8],
}

impl<'a> FunctionRecord<'a> {
    fn read(line: &'a [u8]) -> Option<Self> {
        let [kind, marked] = fields(line)?;
        let rest = marked.strip_prefix(b"m ").unwrap_or(marked);
        let (address, size, name) = match kind {
            b"FUNC" => {
                fields(rest).map(|[address, size, _, name]| (address, number(size, 16), name))?
            }
            b"PUBLIC" => fields(rest).map(|[address, _, name]| (address, Some(0), name))?,
            _ => return None,
        };
        Some(Self {
            address: number(address, 16)?,
            size: size?,
            is_multiple: rest.len() < marked.len(),
            name,
        })
    }
}

struct Breakpad {
    text: Bytes,
    base: u64,
    /// A PDB lists every function, so there a symbol without a size reaches to the next.
    has_all_publics: bool,
    /// Each function's address, whether it is a `PUBLIC` one, and where its line starts. Sorted.
    functions: Vec<(u64, bool, usize)>,
    /// Where each number's line starts.
    files: HashMap<u64, usize>,
    origins: HashMap<u64, usize>,
}

impl Breakpad {
    /// Notes where the records are. A function's own are read when it is asked for.
    fn new(image: &Image) -> Self {
        let text = image.bytes.clone();
        let records = without_stack_records(&text);
        let (_, last) = split_at_last_origins(&text);
        let starts = |kind: &'static str| {
            let late = memmem::find_iter(last, kind).map(|at| text.len() - last.len() + at);
            memmem::find_iter(records, kind).chain(late).map(|at| at + 1)
        };
        let numbered = |kind| {
            starts(kind)
                .filter_map(|at| Some((number(fields::<3>(line_at(&text, at))?[1], 10)?, at)))
                .collect()
        };
        let records = starts("\nFUNC ").chain(starts("\nPUBLIC "));
        let mut functions: Vec<_> = records
            .filter_map(|at| {
                FunctionRecord::read(line_at(&text, at)).map(|it| (it.address, it.size == 0, at))
            })
            .collect();
        functions.sort_unstable();
        functions.dedup_by_key(|(address, ..)| *address);
        Self {
            base: image.layout.extent.start,
            has_all_publics: image.soname.as_ref().is_some_and(|name| name.ends_with(b".pdb")),
            functions,
            files: numbered("\nFILE "),
            origins: numbered("\nINLINE_ORIGIN "),
            text,
        }
    }

    fn symbols(&self) -> SymbolTable {
        super::table((0..self.functions.len()).filter_map(|index| self.symbol(index)))
    }

    fn symbol(&self, index: usize) -> Option<Symbol<'_>> {
        let FunctionRecord { address, size, name, .. } =
            FunctionRecord::read(line_at(&self.text, self.functions[index].2))?;
        if is_placeholder(name) {
            return None;
        }
        let size = match self.functions.get(index + 1) {
            Some((next, ..)) if size == 0 && self.has_all_publics => next - address,
            _ => size,
        };
        Some(super::symbol(name, address.wrapping_add(self.base), size))
    }

    /// With where its line starts.
    fn function_at(&self, address: u64) -> Option<(Symbol<'_>, usize)> {
        let own = address.checked_sub(self.base)?;
        let index = self.functions.partition_point(|it| it.0 <= own).checked_sub(1)?;
        let symbol =
            self.symbol(index).filter(|it| address.wrapping_sub(it.address) < it.size.max(1))?;
        Some((symbol, self.functions[index].2))
    }

    fn named(&self, table: &HashMap<u64, usize>, key: &[u8]) -> Option<&[u8]> {
        Some(fields::<3>(line_at(&self.text, *table.get(&number(key, 10)?)?))?[2])
    }

    fn location(&self, file: &[u8], line: &[u8]) -> Option<Location> {
        let path = printable(self.named(&self.files, file)?);
        Some(Location::new(path, number(line, 10)?.try_into().ok()?, 0))
    }

    /// The call of an `INLINE` record, with its depth, if one of its ranges holds `own`.
    fn call(&self, record: &[u8], own: u64) -> Option<(u64, InlinedCall<'_>)> {
        let words: Vec<&[u8]> = record.split_str(" ").collect();
        // The first form of the record has no file.
        let (head, ranges) = words.split_at_checked(4 - words.len() % 2)?;
        let entry = number(ranges.first()?, 16)?.wrapping_add(self.base);
        if !ranges.chunks(2).any(|range| holds(range[0], range[1], own)) {
            return None;
        }
        let name = self.named(&self.origins, head.last()?);
        let site = match head {
            [_depth, line, file, _origin] => self.location(file, line),
            _ => None,
        };
        Some((number(head[0], 10)?, InlinedCall { name: name.unwrap_or_default(), entry, site }))
    }
}

fn holds(start: &[u8], size: &[u8], address: u64) -> bool {
    number(start, 16)
        .zip(number(size, 16))
        .is_some_and(|(start, size)| address.wrapping_sub(start) < size)
}

impl DebugInfo for Breakpad {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        let Some((function, at)) = self.function_at(address) else { return Vec::new() };
        let own = address - self.base;
        let mut place = None;
        let mut calls = Vec::new();
        let is_its_own = |line: &&[u8]| {
            !["FUNC ", "PUBLIC ", "STACK "].iter().any(|it| line.starts_with_str(it))
        };
        for line in self.text[at..].lines().skip(1).take_while(is_its_own) {
            if let Some(record) = line.strip_prefix(b"INLINE ") {
                if calls.len() < limits::INLINE_DEPTH {
                    calls.extend(self.call(record, own));
                }
            } else if let Some([start, size, line, file]) = fields(line)
                && holds(start, size, own)
            {
                place = self.location(file, line);
                break;
            }
        }
        calls.sort_by_key(|(depth, _)| *depth);
        calls.dedup_by_key(|(depth, _)| *depth);
        super::scopes(function, calls.into_iter().map(|(_, call)| call).collect(), place)
    }

    fn symbol_at(&self, address: u64) -> Option<Symbol<'_>> {
        Some(self.function_at(address)?.0)
    }

    fn is_folded(&self, address: u64) -> bool {
        self.function_at(address)
            .and_then(|(_, at)| FunctionRecord::read(line_at(&self.text, at)))
            .is_some_and(|it| it.is_multiple)
    }
}
