//! Reads `pclntab`, as Go's `runtime/symtab.go` lays it out.

use std::sync::Arc;

use bytes::Bytes;
use gimli::{EndianSlice, Endianity, Reader, RunTimeEndian};

use crate::model::source::{Function, Location};
use crate::symbols::image::{DebugInfo, Scope};
use crate::util::limits;
use crate::util::search::partition_point;
use crate::util::text::printable;

const GO_1_18: u32 = 0xffff_fff0;
const GO_1_20: u32 = 0xffff_fff1;

/// The places of 32-bit fields in a function's record.
const NAME: usize = 1;
const FILES: usize = 5;
const LINES: usize = 6;
const TABLE_COUNT: usize = 7;
const UNIT: usize = 8;
/// Which of a function's further tables gives each address its node in the tree of inlined calls.
const NODES_TABLE: usize = 2;
/// Which of a function's offsets is that of the tree.
const TREE_OFFSET: usize = 3;
/// So many functions with inlined calls have to agree on where the trees are.
const WITNESSES: usize = 16;

/// What differs between releases, in 32-bit fields.
struct GoRelease {
    record_size: usize,
    node_size: usize,
    /// A node's name is followed by an address that has the line of the call.
    node_name: usize,
}

#[derive(Clone)]
pub struct GoTable {
    bytes: Bytes,
    endian: RunTimeEndian,
    release: &'static GoRelease,
    /// Distances in the code are multiples of this.
    quantum: u64,
    function_count: usize,
    /// Where its parts start.
    names: usize,
    units: usize,
    paths: usize,
    values: usize,
    functions: usize,
    /// The address from which functions' entries count.
    pub text: u64,
    /// What the offsets of the trees count from. It is empty if that is not known.
    pub trees: Bytes,
}

#[derive(Clone, Copy)]
struct GoFunction<'a> {
    record: &'a [u8],
    entry: u64,
    size: u64,
}

/// The size of a pointer, if `bytes` start with the header of a table.
pub fn word_size_in(bytes: &[u8], endian: RunTimeEndian) -> Option<usize> {
    let [_, _, _, _, 0, 0, 1 | 2 | 4, size @ (4 | 8), ..] = *bytes else { return None };
    matches!(endian.read_u32(bytes), GO_1_18 | GO_1_20).then_some(size.into())
}

impl GoTable {
    pub fn new(bytes: Bytes, mut endian: RunTimeEndian) -> Option<Self> {
        let word_size = word_size_in(&bytes, endian)?;
        let quantum = bytes[6];
        let release = match endian.read_u32(&bytes) {
            GO_1_18 => &GoRelease { record_size: 10, node_size: 5, node_name: 3 },
            _ => &GoRelease { record_size: 11, node_size: 4, node_name: 1 },
        };
        let mut word = |index: usize| {
            let value = endian.read_uint(bytes.get(8 + index * word_size..)?.get(..word_size)?);
            usize::try_from(value).ok().filter(|&value| value <= bytes.len())
        };
        Some(Self {
            function_count: word(0)?,
            names: word(3)?,
            units: word(4)?,
            paths: word(5)?,
            values: word(6)?,
            functions: word(7)?,
            quantum: quantum.into(),
            text: 0,
            trees: Bytes::new(),
            release,
            endian,
            bytes,
        })
    }

    pub fn names_offset(&self) -> u64 {
        self.names as u64
    }

    /// Each function's name, address and size.
    pub fn functions(&self) -> impl Iterator<Item = (&[u8], u64, u64)> {
        (0..self.function_count).map_while(|index| {
            let function = self.function(index)?;
            Some((self.name(self.field(function.record, NAME)?)?, function.entry, function.size))
        })
    }

    /// Whether the functions' trees make sense if their offsets count from the start of `trees`.
    pub fn fits_trees(&self, trees: &[u8]) -> bool {
        let functions = (0..self.function_count).map_while(|index| self.function(index));
        let witnesses = functions.filter(|&it| self.tree_offset(it).is_some());
        witnesses.take(WITNESSES).all(|function| {
            self.node(trees, function, 0).is_some_and(|(name, _)| name.contains(&b'.'))
        })
    }

    fn field(&self, record: &[u8], index: usize) -> Option<u32> {
        Some(self.endian.read_u32(record.get(index.checked_mul(4)?..)?.get(..4)?))
    }

    fn string(&self, part: usize, offset: u32) -> Option<&[u8]> {
        let rest = self.bytes[part..].get(offset as usize..)?;
        let rest = &rest[..rest.len().min(limits::NAME_BYTES)];
        Some(&rest[..memchr::memchr(0, rest)?])
    }

    fn name(&self, offset: u32) -> Option<&[u8]> {
        // An offset into the middle of a name shows that the record is none.
        if offset > 0 && !self.string(self.names, offset - 1)?.is_empty() {
            return None;
        }
        self.string(self.names, offset)
    }

    /// The list has an entry and the offset of a record for each function, and then the end of the last.
    fn function(&self, index: usize) -> Option<GoFunction<'_>> {
        let list = &self.bytes[self.functions..];
        let (entry, end) = (self.field(list, 2 * index)?, self.field(list, 2 * index + 2)?);
        Some(GoFunction {
            record: list.get(self.field(list, 2 * index + 1)? as usize..)?,
            entry: self.text.checked_add(entry.into())?,
            size: end.checked_sub(entry)?.into(),
        })
    }

    fn function_at(&self, address: u64) -> Option<GoFunction<'_>> {
        let starts_before = |index| self.function(index).is_some_and(|it| it.entry <= address);
        let function =
            self.function(partition_point(self.function_count, starts_before).checked_sub(1)?)?;
        (address.checked_sub(function.entry)? < function.size).then_some(function)
    }

    /// The value at `distance` into a function, in the table whose offset is its record's field
    /// `index`. A table is a list of changes to the value, each with the length of code that it holds for.
    fn value(&self, function: GoFunction<'_>, index: usize, distance: u64) -> Option<u32> {
        let offset = self.field(function.record, index).filter(|&offset| offset != 0)?;
        let mut steps =
            EndianSlice::new(self.bytes[self.values..].get(offset as usize..)?, self.endian);
        let mut value = -1_i32;
        let mut end = 0_u64;
        while end <= distance {
            let change = steps.read_uleb128_u32().ok().filter(|&change| change != 0 || end == 0)?;
            // The lowest bit is the sign.
            value = value.wrapping_add((change >> 1).cast_signed() ^ -(change & 1).cast_signed());
            end = end.checked_add(u64::from(steps.read_uleb128_u32().ok()?) * self.quantum)?;
        }
        value.try_into().ok()
    }

    fn location(&self, function: GoFunction<'_>, distance: u64) -> Option<Location> {
        let file = self
            .field(function.record, UNIT)?
            .checked_add(self.value(function, FILES, distance)?)?;
        let path =
            self.string(self.paths, self.field(&self.bytes[self.units..], file as usize)?)?;
        Some(Location::new(printable(path), self.value(function, LINES, distance)?, 0))
    }

    /// The record ends in the number of its offsets. Its further tables follow, and then those offsets.
    fn tree_offset(&self, function: GoFunction<'_>) -> Option<u32> {
        let size = self.release.record_size;
        let offset_count = *function.record.get(4 * size - 1)?;
        if usize::from(offset_count) <= TREE_OFFSET {
            return None;
        }
        let tables = self.field(function.record, TABLE_COUNT)? as usize;
        let offset = self.field(function.record, tables.checked_add(size + TREE_OFFSET)?);
        offset.filter(|&offset| offset != u32::MAX)
    }

    /// The node of the innermost call that is inlined at `distance`.
    fn node_at(&self, function: GoFunction<'_>, distance: u64) -> Option<u32> {
        if self.field(function.record, TABLE_COUNT)? as usize <= NODES_TABLE {
            return None;
        }
        self.value(function, self.release.record_size + NODES_TABLE, distance)
    }

    /// The function that is inlined, and a distance into `function` that has the line of its call.
    fn node(&self, trees: &[u8], function: GoFunction<'_>, node: u32) -> Option<(&[u8], u64)> {
        let tree = trees.get(self.tree_offset(function)? as usize..)?;
        let node = tree.get((node as usize).checked_mul(4 * self.release.node_size)?..)?;
        let call = self.field(node, self.release.node_name + 1)?.into();
        let name = self.name(self.field(node, self.release.node_name)?)?;
        (call < function.size).then_some((name, call))
    }

    /// `None` too if an inlined call cannot be read, since its line would pass for the outer function's.
    fn chain(&self, address: u64) -> Option<Vec<Scope>> {
        let function = self.function_at(address)?;
        let scope = |name, entry, distance| {
            let name = Some(printable(name).into());
            let described = Arc::new(Function { name, ..Function::default() });
            Scope { function: Some(described), entry, location: self.location(function, distance) }
        };
        let mut scopes = Vec::new();
        let mut distance = address - function.entry;
        while let Some(node) = self.node_at(function, distance) {
            let (name, call) = self.node(&self.trees, function, node)?;
            if scopes.len() >= limits::INLINE_DEPTH {
                return None;
            }
            scopes.push(scope(name, None, distance));
            distance = call;
        }
        let name = self.name(self.field(function.record, NAME)?)?;
        scopes.push(scope(name, Some(function.entry), distance));
        Some(scopes)
    }
}

impl DebugInfo for GoTable {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        self.chain(address).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where damaged sections overlap, the bytes at a header's address may be another section's.
    #[test]
    fn a_header_with_a_size_that_no_pointer_has_is_none() {
        for word_size in 0..=u8::MAX {
            let mut bytes = vec![0; 4096];
            bytes[..8].copy_from_slice(&[0xf1, 0xff, 0xff, 0xff, 0, 0, 1, word_size]);
            let table = GoTable::new(bytes.into(), RunTimeEndian::Little);
            assert_eq!(table.is_some(), matches!(word_size, 4 | 8), "{word_size}");
        }
    }
}
