//! Runs a line program, which is the compressed form in which DWARF keeps a line table.
//!
//! gimli reads the program's header. Its own machine cannot be resumed in the middle of a sequence,
//! so using it would mean keeping every row, and that is most of the memory for a large program.

use gimli::{LineEncoding, Reader};

use super::basics::{RawLocation, Slice};

/// The machine's registers, as they are at a row, and where in the program it goes on from there.
#[derive(Clone, Copy)]
pub struct Row {
    pub address: u64,
    pub place: RawLocation,
    /// The bytes of the program that are still to come.
    remaining: u32,
    /// It only gives the address after the last instruction of a run of contiguous code.
    pub ends_sequence: bool,
}

#[derive(Clone, Copy)]
pub struct LineProgram<'a> {
    code: Slice<'a>,
    encoding: LineEncoding,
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

    pub fn rows(self) -> gimli::Result<Rows<'a>> {
        let remaining = self.code.len().try_into().map_err(|_| gimli::Error::UnsupportedOffset)?;
        Ok(self.rows_after(Row { remaining, ends_sequence: true, ..START }))
    }

    /// `row` has come from this program.
    pub fn rows_after(self, row: Row) -> Rows<'a> {
        let input = self.code.range_from(self.code.len() - row.remaining as usize..);
        Rows { program: self, input, row }
    }
}

const START: Row = Row {
    address: 0,
    place: RawLocation { file: 1, line: 1, column: 0, discriminator: 0 },
    remaining: 0,
    ends_sequence: false,
};

pub struct Rows<'a> {
    program: LineProgram<'a>,
    input: Slice<'a>,
    row: Row,
}

impl Rows<'_> {
    #[inline]
    pub fn next_row(&mut self) -> gimli::Result<Option<Row>> {
        if self.row.ends_sequence {
            self.row = START;
        }
        self.row.place.discriminator = 0;
        // The address at which live code has ended, while the rows of discarded code go by.
        let mut discarded_after = None;
        while !self.input.is_empty() {
            if !self.execute(&mut discarded_after)? {
                continue;
            }
            if let Some(address) = discarded_after {
                if !self.row.ends_sequence {
                    self.row.place.discriminator = 0;
                    continue;
                }
                self.row.address =
                    address.saturating_add(self.program.encoding.minimum_instruction_length.into());
            }
            self.row.remaining = self.input.len() as u32;
            return Ok(Some(self.row));
        }
        Ok(None)
    }

    /// Executes one instruction, and says whether it makes a row.
    #[inline]
    fn execute(&mut self, discarded_after: &mut Option<u64>) -> gimli::Result<bool> {
        let LineEncoding { line_base, line_range, .. } = self.program.encoding;
        let opcode = self.input.read_u8()?;
        if opcode == 0 {
            return self.execute_extended(discarded_after);
        } else if let Some(special) = opcode.checked_sub(self.program.first_special_opcode) {
            self.advance_line(i64::from(line_base) + i64::from(special % line_range));
            self.advance((special / line_range).into());
            return Ok(true);
        }
        match gimli::DwLns(opcode) {
            gimli::DW_LNS_copy => return Ok(true),
            gimli::DW_LNS_advance_pc => {
                let steps = self.input.read_uleb128()?;
                self.advance(steps);
            }
            gimli::DW_LNS_advance_line => {
                let lines = self.input.read_sleb128()?;
                self.advance_line(lines);
            }
            gimli::DW_LNS_set_file => {
                self.row.place.file =
                    self.input.read_uleb128()?.try_into().unwrap_or(RawLocation::UNKNOWN.file);
            }
            gimli::DW_LNS_set_column => {
                self.row.place.column = RawLocation::number(Some(self.input.read_uleb128()?))
            }
            gimli::DW_LNS_const_add_pc => {
                self.advance(((u8::MAX - self.program.first_special_opcode) / line_range).into())
            }
            gimli::DW_LNS_fixed_advance_pc => {
                self.row.address = self.row.address.saturating_add(self.input.read_u16()?.into());
            }
            // The others set flags that only a debugger needs.
            _ => {
                let operands = self.program.operand_counts.get(usize::from(opcode) - 1);
                for _ in 0..operands.copied().unwrap_or(0) {
                    self.input.skip_leb128()?;
                }
            }
        }
        Ok(false)
    }

    fn execute_extended(&mut self, discarded_after: &mut Option<u64>) -> gimli::Result<bool> {
        let length = self.input.read_uleb128()?.try_into().unwrap_or(usize::MAX);
        let mut operands = self.input.split(length)?;
        match gimli::DwLne(operands.read_u8()?) {
            gimli::DW_LNE_end_sequence => self.row.ends_sequence = true,
            gimli::DW_LNE_set_address => {
                let size = self.program.address_size;
                let address = operands.read_address(size)?;
                // A linker moves discarded code to the highest addresses, or to lower ones than its sequence has reached.
                let reached = discarded_after.unwrap_or(self.row.address);
                let highest = u64::MAX >> (64 - 8 * u32::from(size));
                *discarded_after = (address < reached || address >= highest - 1).then_some(reached);
                self.row.address = address;
            }
            gimli::DW_LNE_set_discriminator => {
                self.row.place.discriminator = RawLocation::number(Some(operands.read_uleb128()?));
            }
            _ => {}
        }
        Ok(self.row.ends_sequence)
    }

    /// Only VLIW processors put several operations in one instruction, and none of those is supported.
    fn advance(&mut self, instructions: u64) {
        let bytes =
            instructions.saturating_mul(self.program.encoding.minimum_instruction_length.into());
        self.row.address = self.row.address.saturating_add(bytes);
    }

    fn advance_line(&mut self, lines: i64) {
        self.row.place.line =
            RawLocation::number(u64::from(self.row.place.line).checked_add_signed(lines));
    }
}
