//! The methods of a class file, with their instructions and line tables.

use std::ops::RangeInclusive;
use std::{io, thread};

use cafebabe::attributes::{AttributeData, AttributeInfo, CodeData};
use cafebabe::{MethodAccessFlags, MethodInfo, ParseOptions};
use foldhash::HashMap;

use crate::util::limits::CLASS_BYTES;

/// The parser recurses into whatever a file nests, and three bytes make a level.
const STACK_PER_BYTE: usize = 512;
const INVOKES: RangeInclusive<u8> = 0xb6..=0xba;

/// Why a class cannot be read, from its own file or from a jar.
#[derive(Debug, thiserror::Error)]
pub enum ClassError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Jar(#[from] rawzip::Error),
    #[error("it is damaged, or packed in a way that Java cannot read")]
    DamagedEntry,
    #[error("it is past the limit of {} MiB for a class", CLASS_BYTES >> 20)]
    TooLarge,
    #[error("it is damaged, or no class file")]
    Malformed,
    #[error("it is damaged")]
    ParserPanicked,
}

pub struct ClassFile {
    /// With slashes.
    pub name: String,
    pub source_file: Option<String>,
    /// By name and descriptor, as in `run(Z)V`.
    pub methods: HashMap<String, Method>,
}

#[derive(Default)]
pub struct Method {
    pub is_native: bool,
    code: Vec<u8>,
    /// Where each line starts, in any order.
    lines: Vec<(u16, u16)>,
}

impl ClassFile {
    pub fn read(bytes: &[u8]) -> Result<Self, ClassError> {
        if bytes.len() > CLASS_BYTES {
            return Err(ClassError::TooLarge);
        }
        let builder = thread::Builder::new().stack_size((1 << 20) + bytes.len() * STACK_PER_BYTE);
        thread::scope(|scope| {
            let parser = builder.spawn_scoped(scope, || Self::parse(bytes));
            parser?.join().unwrap_or(Err(ClassError::ParserPanicked))
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self, ClassError> {
        // The parser would allocate for a switch whatever the file claims.
        let mut options = ParseOptions::default();
        let class = cafebabe::parse_class_with_options(bytes, options.parse_bytecode(false))
            .map_err(|_| ClassError::Malformed)?;
        let source_file = class.attributes.iter().find_map(|attribute| match &attribute.data {
            AttributeData::SourceFile(name) => Some(name.to_string()),
            _ => None,
        });
        let named = |info: &MethodInfo<'_>| {
            (format!("{}{}", info.name, info.descriptor), Method::new(info))
        };
        let methods = class.methods.iter().map(named).collect();
        Ok(Self { name: class.this_class.to_string(), source_file, methods })
    }
}

impl Method {
    fn new(info: &MethodInfo<'_>) -> Self {
        let is_native = info.access_flags.contains(MethodAccessFlags::NATIVE);
        let mut method = Self { is_native, ..Self::default() };
        for attribute in &info.attributes {
            if let AttributeData::Code(CodeData { code, attributes, .. }) = &attribute.data {
                method.code = code.to_vec();
                method.lines = attributes.iter().flat_map(line_starts).collect();
            }
        }
        method
    }

    /// Whether the instruction at `index` calls a method. `None` if none starts there.
    pub fn invokes_at(&self, index: u32) -> Option<bool> {
        let next = |&at: &usize| at.checked_add(instruction_length(&self.code, at)?);
        let at = std::iter::successors(Some(0), next).find(|&at| at >= index as usize)?;
        if at != index as usize {
            return None;
        }
        Some(INVOKES.contains(self.code.get(at)?))
    }

    /// As the JVM has it: the first entry for the index itself, else the last of the nearest.
    pub fn line_at(&self, index: u32) -> Option<u32> {
        let earlier = || self.lines.iter().filter(|(start, _)| u32::from(*start) <= index);
        let exact = earlier().find(|(start, _)| u32::from(*start) == index);
        exact.or_else(|| earlier().max_by_key(|(start, _)| start)).map(|&(_, line)| line.into())
    }
}

fn line_starts(attribute: &AttributeInfo<'_>) -> Vec<(u16, u16)> {
    let AttributeData::LineNumberTable(table) = &attribute.data else { return Vec::new() };
    table.iter().map(|entry| (entry.start_pc, entry.line_number)).collect()
}

fn instruction_length(code: &[u8], at: usize) -> Option<usize> {
    const TABLE_SWITCH: u8 = 0xaa;
    const LOOKUP_SWITCH: u8 = 0xab;
    const WIDE: u8 = 0xc4;
    const INCREMENT: u8 = 0x84;
    // A switch's operands are aligned to four bytes.
    let operands = (at + 1).next_multiple_of(4);
    let operand = |number: usize| {
        Some(i64::from(i32::from_be_bytes(*code.get(operands + 4 * number..)?.first_chunk()?)))
    };
    let switch = |words: i64| usize::try_from(words * 4).ok()?.checked_add(operands - at);
    Some(match *code.get(at)? {
        0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 | 0xbc => 2,
        0x11 | 0x13 | 0x14 | INCREMENT | 0x99..=0xa8 | 0xb2..=0xb8 => 3,
        0xbb | 0xbd | 0xc0 | 0xc1 | 0xc6 | 0xc7 => 3,
        0xc5 => 4,
        0xb9 | 0xba | 0xc8 | 0xc9 => 5,
        WIDE if code.get(at + 1) == Some(&INCREMENT) => 6,
        WIDE => 4,
        TABLE_SWITCH => switch(3 + (operand(2)? - operand(1)? + 1).max(0))?,
        LOOKUP_SWITCH => switch(2 + 2 * operand(1)?.max(0))?,
        _ => 1,
    })
}
