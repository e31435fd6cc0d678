//! The backtrace that Wine prints when a program crashes.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::frame_format::push_plus_hex;
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, Number, Numbering, symbolized};
use crate::model::frame::{Frame, FrameState, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::model::headline::{Headline, Reporter};

const NAME: &str = "wine";

/// `  1 0x00000000731009 check+0x9() [C:\src\plugin.c:18] in plugin (0000000000000000)`
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(rewrite.function());
    if let Some(offset) = rewrite.offset_in_function().filter(|&offset| offset > 0) {
        push_plus_hex(offset, out);
    }
    out.push_str("()");
    if rewrite.location().is_some() {
        rewrite.place_without_column(" [", out);
        out.push(b']');
    }
    out.push_str(rewrite.kept);
})
.numbering(Numbering::RightAligned)
.dropping_offset();

pub fn read(line: &[u8]) -> Option<Event> {
    headline(line).or_else(|| Cursor::at_each(line, " 0x").find_map(frame).map(Event::from))
}

/// `Unhandled exception: page fault on write access to 0x0 in 64-bit code (0x731039).`
fn headline(line: &[u8]) -> Option<Event> {
    const LEAD: &str = "Unhandled exception: ";
    let cursor = Cursor::after(line, LEAD).filter(|cursor| cursor.rest().has("-bit code"))?;
    let ends = [" on ", " in ", ","].iter().filter_map(|end| cursor.rest().position_of(end));
    let crash = Headline::new(&cursor.rest()[..ends.min()?], Reporter::Handler);
    Some(Heading::crash(NAME, crash, cursor.at - LEAD.len()).into())
}

fn frame(mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    let (head, value) = split_number(cursor.before(), "", 10)?;
    let number = Number { value: value.try_into().ok()?, span: head.len()..cursor.at };
    let start = head.strip_suffix(b"=>").map_or(head.len(), <[u8]>::len);
    cursor.expect(" ")?;
    let address = cursor.address()?;
    cursor.expect(" ")?;
    let (text, frame_pointer) = cursor.rest().strip_suffix(b")")?.around_last(" (")?;
    let digits = frame_pointer.strip_prefix(b"0x").unwrap_or(frame_pointer);
    if digits.len() < 8 || !digits.iter().all(u8::is_ascii_hexdigit) {
        return None;
    }
    let pc = if value == 0 { PcKind::Exact } else { PcKind::Return };
    let mut frame = Frame { address: Some(address), pc, ..Frame::default() };
    let unnamed =
        text.strip_prefix(b"in ").and_then(|it| split_number(it.strip_suffix(b")")?, " (+0x", 16));
    // What is kept starts with the blank before `in`.
    let kept = if let Some((module, offset)) = unnamed {
        frame.module = Some(ModuleRef::new(module));
        frame.offset = Some(Offset::FromBase(offset));
        cursor.at - 1..cursor.at + "in ".len() + module.len()
    } else {
        let (call, module) = text.around_last(" in ")?;
        let place = call.strip_suffix(b"]").and_then(|it| it.around_last(" ["));
        let signature = place.map_or(call, |(signature, _)| signature);
        let with_arguments = || signature.around("(").map(|(function, _)| function);
        let function = signature.strip_suffix(b"()").or_else(with_arguments)?;
        let anchor = split_number(function, "+0x", 16);
        let name = anchor.map_or(function, |(name, _)| name);
        frame.module = Some(ModuleRef::new(module));
        frame.symbol = anchor.map(|(name, offset)| SymbolOffset::new(name, offset).into());
        let location = place.and_then(|(_, at)| symbolized::location(at));
        frame = frame.symbolized_as(symbolized::frame(name, location));
        // The values of arguments must not be lost.
        frame.settle(FrameState::symbolized_if(!call.ends_with(b"()")));
        cursor.at + call.len()..cursor.at + text.len()
    };
    let span = cursor.at..cursor.at + text.len();
    Some(FrameMatch::new(frame, &FRAME, start, span).keeping(kept).numbered(number))
}
