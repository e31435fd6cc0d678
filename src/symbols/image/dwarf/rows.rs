//! Runs a line program, which is the compressed form in which DWARF keeps a line table.
//!
//! gimli reads the program's header. Its own machine cannot be resumed in the middle of a sequence,
//! so using it would mean keeping every row, and that is most of the memory for a large program.

use std::ops::ControlFlow;

use gimli::Reader;

use super::basics::{RawLocation, Slice};

/// The machine's registers, as they are at a row, and where in the program it goes on from there.
#[derive(Clone, Copy)]
pub struct LineRow {
    pub address: u64,
    pub place: RawLocation,
    next_instruction: u32,
    /// It only gives the address after the last instruction of a run of contiguous code.
    pub ends_sequence: bool,
}

impl LineRow {
    /// The registers at the start of the program, and of each sequence.
    pub const START: Self = Self {
        address: 0,
        place: RawLocation { file: 1, line: 1, column: 0, discriminator: 0 },
        next_instruction: 0,
        ends_sequence: false,
    };

    fn advance_line(&mut self, lines: i64) {
        self.place.line = i64::from(self.place.line).wrapping_add(lines).try_into().unwrap_or(0);
    }
}

#[derive(Clone, Copy)]
pub struct LineProgram<'a> {
    code: Slice<'a>,
    encoding: gimli::LineEncoding,
    first_special_opcode: u8,
    operand_counts: &'a [u8],
    address_size: u8,
}

impl<'a> LineProgram<'a> {
    pub fn new(header: &gimli::LineProgramHeader<Slice<'a>>) -> Self {
        Self {
            code: header.raw_program_buf(),
            encoding: header.line_encoding(),
            first_special_opcode: header.opcode_base(),
            operand_counts: header.standard_opcode_lengths().slice(),
            address_size: header.address_size(),
        }
    }

    /// Visits the rows that follow `row`, until `visit` has had enough. `None` if the program is damaged.
    #[inline]
    pub fn run(
        &self,
        mut row: LineRow,
        mut visit: impl FnMut(&LineRow) -> ControlFlow<()>,
    ) -> Option<()> {
        let gimli::LineEncoding { line_base, line_range, minimum_instruction_length, .. } =
            self.encoding;
        // Only VLIW processors put several operations in one instruction, and none of those is supported.
        let advanced = |address: u64, instructions: u64| {
            address.saturating_add(instructions.saturating_mul(minimum_instruction_length.into()))
        };
        // Most rows need a byte divided by the range, and multiplying by this is as exact and much quicker.
        let inverse_range = (1_u64 << u16::BITS).div_ceil(line_range.into());
        let (code, length) = (self.code.slice(), u32::try_from(self.code.len()).ok()?);
        let mut input = code.get(row.next_instruction as usize..)?;
        // Where live code has ended, while the rows of discarded code go by.
        let mut discarded_after: Option<u64> = None;
        row.place.discriminator = 0;
        while let Some(&opcode) = input.split_off_first() {
            let mut makes_row = false;
            match gimli::DwLns(opcode) {
                gimli::DwLns(0) => {
                    let size = unsigned(&mut input)?.try_into().ok()?;
                    self.execute_extended(
                        input.split_off(..size)?,
                        &mut row,
                        &mut discarded_after,
                    )?;
                    makes_row = row.ends_sequence;
                }
                _ if opcode >= self.first_special_opcode => {
                    let special = opcode - self.first_special_opcode;
                    let instructions = (u64::from(special) * inverse_range) >> u16::BITS;
                    let lines = u64::from(special) - instructions * u64::from(line_range);
                    row.advance_line(i64::from(line_base) + lines.cast_signed());
                    row.address = advanced(row.address, instructions);
                    makes_row = true;
                }
                gimli::DW_LNS_copy => makes_row = true,
                gimli::DW_LNS_advance_pc => {
                    row.address = advanced(row.address, unsigned(&mut input)?)
                }
                gimli::DW_LNS_advance_line => row.advance_line(signed(&mut input)?),
                gimli::DW_LNS_set_file => {
                    row.place.file =
                        unsigned(&mut input)?.try_into().unwrap_or(RawLocation::UNKNOWN.file);
                }
                gimli::DW_LNS_set_column => {
                    row.place.column = RawLocation::number(Some(unsigned(&mut input)?))
                }
                gimli::DW_LNS_negate_stmt => {}
                gimli::DW_LNS_const_add_pc => {
                    let special = u8::MAX - self.first_special_opcode;
                    row.address = advanced(row.address, (special / line_range).into());
                }
                gimli::DW_LNS_fixed_advance_pc => {
                    let bytes =
                        Slice::new(input.split_off(..2)?, self.code.endian()).read_u16().ok()?;
                    row.address = row.address.saturating_add(bytes.into());
                }
                // The others set flags that only a debugger needs.
                _ => {
                    for _ in 0..*self.operand_counts.get(usize::from(opcode) - 1)? {
                        unsigned(&mut input)?;
                    }
                }
            }
            if !makes_row {
                continue;
            }
            if row.ends_sequence
                && let Some(end) = discarded_after.take()
            {
                row.address = advanced(end, 1);
            }
            row.next_instruction = length - input.len() as u32;
            if discarded_after.is_none() && visit(&row).is_break() {
                break;
            }
            row.place.discriminator = 0;
            if row.ends_sequence {
                row = LineRow::START;
            }
        }
        Some(())
    }

    #[inline]
    fn execute_extended(
        &self,
        instruction: &[u8],
        row: &mut LineRow,
        discarded_after: &mut Option<u64>,
    ) -> Option<()> {
        let (&opcode, mut operands) = instruction.split_first()?;
        match gimli::DwLne(opcode) {
            gimli::DW_LNE_end_sequence => row.ends_sequence = true,
            gimli::DW_LNE_set_address => {
                let address = Slice::new(operands, self.code.endian())
                    .read_address(self.address_size)
                    .ok()?;
                // A linker moves discarded code to the highest addresses, or to lower ones than its sequence has reached.
                let reached = discarded_after.unwrap_or(row.address);
                let highest = u64::MAX >> (64 - 8 * u32::from(self.address_size));
                *discarded_after = (address < reached || address >= highest - 1).then_some(reached);
                row.address = address;
            }
            gimli::DW_LNE_set_discriminator => {
                row.place.discriminator = RawLocation::number(Some(unsigned(&mut operands)?));
            }
            _ => {}
        }
        Some(())
    }
}

/// Reads a LEB128. Nearly all have one or two bytes, which are read here without a call.
#[inline(always)]
fn unsigned(input: &mut &[u8]) -> Option<u64> {
    let (value, rest) = match **input {
        [only @ ..0x80, ref rest @ ..] => (only.into(), rest),
        [low, high @ ..0x80, ref rest @ ..] => (u64::from(high) << 7 | u64::from(low & 0x7f), rest),
        _ => {
            let mut reader = Slice::new(input, gimli::RunTimeEndian::Little);
            (reader.read_uleb128().ok()?, reader.slice())
        }
    };
    *input = rest;
    Some(value)
}

#[inline(always)]
fn signed(input: &mut &[u8]) -> Option<i64> {
    let mut reader = Slice::new(input, gimli::RunTimeEndian::Little);
    let value = match **input {
        [..0x80, ..] => i64::from(unsigned(input)? as i8) << 57 >> 57,
        [_, ..0x80, ..] => i64::from(unsigned(input)? as i16) << 50 >> 50,
        _ => {
            let value = reader.read_sleb128().ok()?;
            *input = reader.slice();
            value
        }
    };
    Some(value)
}
