//! How a producer prints a frame when it has symbols.

use std::io::Write;

use bstr::ByteVec;

use crate::model::answer::Answer;
use crate::model::frame::Frame;
use crate::model::source::{Location, SourceFrame};

pub const TAIL_CALL_MARK: &str = " [tail call]";
pub const FOLDED_MARK: &str = " [one of several]";
/// These open the brackets of an outer function that stays on its frame's line.
pub const INLINED_IN: &str = " [inlined in ";
pub const TAIL_CALL_IN: &str = " [tail call in ";
/// Is in every line of a block.
pub const SOURCE_MARK: &str = "┆ ";

pub struct FrameFormat {
    /// The log format's name, which JSON gives as `dialect`. The frames of one trace share it.
    pub format: &'static str,
    pub numbering: Numbering,
    /// The highest number that the first frame of a whole stack can have.
    pub first_number: u32,
    pub inlines: Inlines,
    /// Whether the module and offset are missing from a rewritten frame that has a source file.
    pub drops_offset: bool,
    /// A program prints its own stack this way, so the function that does so is the first frame.
    pub starts_in_printer: bool,
    /// The producer lists a stack's outermost frame first.
    pub is_outermost_first: bool,
    /// Its frames are the registers of a dump, of which `report/registers.rs` makes a stack.
    pub is_register: bool,
    /// Writes what replaces the frame's span. A line feed starts a line with the same prefix.
    pub write: fn(&Rewrite<'_>, &mut Vec<u8>),
}

impl FrameFormat {
    /// The line stays, and ` in FUNCTION FILE:LINE:COLUMN` follows the frame's span.
    pub const fn appending(format: &'static str) -> Self {
        Self::new(format, |rewrite, out| {
            out.push_str(rewrite.kept);
            rewrite.in_function_at(out);
        })
    }

    pub const fn new(format: &'static str, write: fn(&Rewrite<'_>, &mut Vec<u8>)) -> Self {
        Self {
            format,
            numbering: Numbering::Plain,
            first_number: 0,
            inlines: Inlines::OwnLines,
            drops_offset: false,
            starts_in_printer: false,
            is_outermost_first: false,
            is_register: false,
            write,
        }
    }

    pub const fn numbering(mut self, numbering: Numbering) -> Self {
        self.numbering = numbering;
        self
    }

    pub const fn first_number(mut self, first_number: u32) -> Self {
        self.first_number = first_number;
        self
    }

    pub const fn inlines(mut self, inlines: Inlines) -> Self {
        self.inlines = inlines;
        self
    }

    pub const fn starting_in_printer(mut self) -> Self {
        self.starts_in_printer = true;
        self
    }

    /// Lines for inlined functions would be in the wrong order, so those stay on the frame's own.
    pub const fn outermost_first(mut self) -> Self {
        self.is_outermost_first = true;
        self.inlines(Inlines::SameLine)
    }

    pub const fn of_registers(mut self) -> Self {
        self.is_register = true;
        self
    }

    pub const fn dropping_offset(mut self) -> Self {
        self.drops_offset = true;
        self
    }
}

/// How frame numbers count on after added lines.
#[derive(Clone, Copy)]
pub enum Numbering {
    Plain,
    /// Padded with zeros to the width that it has.
    Zeros,
    /// The same, in hex.
    HexZeros,
    /// A longer number takes the blanks after it.
    LeftAligned,
    /// A longer number takes the blanks before it, or before its `#`.
    RightAligned,
    /// Added lines repeat the number.
    Repeated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inlines {
    /// Unless other frames share the line.
    OwnLines,
    /// The outer functions follow in brackets.
    SameLine,
    /// The same, on a line of its own below the frame's, which stays as it is.
    LineBelow,
    InnermostOnly,
    /// The format writes all of the answer's symbols in one call, and nothing may be added to
    /// that or around it: the log is structured data.
    AllAtOnce,
}

/// One of a frame's functions, about to be written.
pub struct Rewrite<'a> {
    /// The part of the line that `FrameMatch::kept` marks.
    pub kept: &'a [u8],
    pub frame: &'a Frame,
    pub answer: &'a Answer,
    pub symbol: &'a SourceFrame,
}

impl Rewrite<'_> {
    pub fn function(&self) -> &str {
        self.symbol.function.as_deref().unwrap_or("??")
    }

    pub fn location(&self) -> Option<&Location> {
        self.symbol.location.as_ref()
    }

    /// Whether this function takes the frame's own line, and no added one.
    pub fn is_first(&self) -> bool {
        self.answer.symbols.first().is_some_and(|first| std::ptr::eq(first, self.symbol))
    }

    /// How far the printed address lies into this function, if it is the one that holds it.
    pub fn offset_in_function(&self) -> Option<u64> {
        let holds_address = !self.symbol.inlined && !self.symbol.tail_call;
        self.answer.offset_in_symbol().filter(|_| holds_address)
    }

    /// `lead` and `FILE:LINE:COLUMN`, as far as they are known.
    pub fn place(&self, lead: &str, out: &mut Vec<u8>) {
        if let Some(location) = self.location() {
            out.push_str(lead);
            push_location(&location.file.path, location.line, location.column, out);
        }
    }

    /// `lead` and `FILE:LINE`, for a producer that prints no columns.
    pub fn place_without_column(&self, lead: &str, out: &mut Vec<u8>) {
        if let Some(location) = self.location() {
            out.push_str(lead);
            push_location(&location.file.path, location.line, 0, out);
        }
    }

    /// ` in FUNCTION FILE:LINE:COLUMN`
    pub fn in_function_at(&self, out: &mut Vec<u8>) {
        out.push_str(" in ");
        out.push_str(self.function());
        self.place(" ", out);
    }

    /// `FUNCTION at FILE:LINE:COLUMN`
    pub fn function_at(&self, out: &mut Vec<u8>) {
        out.push_str(self.function());
        self.place(" at ", out);
    }

    /// ` (MODULE+0xNUMBER)`
    pub fn module_plus(&self, number: Option<u64>, out: &mut Vec<u8>) {
        if let (Some(module), Some(number)) = (&self.answer.module, number) {
            out.push_str(" (");
            out.push_str(&**module);
            push_plus_hex(number, out);
            out.push(b')');
        }
    }
}

pub fn push_location(path: &str, line: u32, column: u32, out: &mut Vec<u8>) {
    out.push_str(path);
    for number in [line, column].into_iter().take_while(|&number| number != 0) {
        out.push(b':');
        out.push_str(itoa::Buffer::new().format(number));
    }
}

/// `+0x1c`
pub fn push_plus_hex(number: u64, out: &mut Vec<u8>) {
    let _a_vector_takes_anything = write!(out, "+{number:#x}");
}
