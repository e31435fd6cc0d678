//! What markup elements become, as `llvm-symbolizer --filter-markup` writes them.

use bstr::{ByteSlice, ByteVec};

use crate::log::formats::sanitizers::sanitizer;
use crate::log::parse::{FrameFormat, Inlines, Numbering, Rewrite};

const NAME: &str = "markup";
const NUMBER_WIDTH: usize = 6;
/// From the end of a frame's number to its address.
pub const DEPTH_WIDTH: usize = 4;

pub static FRAME: FrameFormat = FrameFormat::new(NAME, frame).numbering(Numbering::Repeated);

/// A sanitizer's headlines and titles hold only for frames of its own format.
pub static SANITIZER_FRAME: FrameFormat =
    FrameFormat::new(sanitizer::NAME, frame).numbering(Numbering::Repeated);

/// `/src/s.c:4:46 in poke`, as the sanitizer itself would end that line.
pub static SUMMARY: FrameFormat = FrameFormat::new(sanitizer::NAME, |rewrite, out| {
    let mut text = Vec::new();
    rewrite.place(" ", &mut text);
    if text.is_empty() {
        rewrite.module_plus(rewrite.answer.offset, &mut text);
    }
    out.push_str(text.trim_ascii_start());
    out.push_str(" in ");
    out.push_str(rewrite.function());
})
.inlines(Inlines::InnermostOnly);

/// `poke[/src/s.c:4]`
pub static PC: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(rewrite.function());
    if rewrite.location().is_some() {
        rewrite.place_without_column("[", out);
        out.push(b']');
    }
})
.inlines(Inlines::InnermostOnly)
.dropping_offset();

pub static DATA: FrameFormat =
    FrameFormat::new(NAME, |rewrite, out| out.push_str(rewrite.function()))
        .inlines(Inlines::InnermostOnly)
        .dropping_offset();

/// `    #1.1  0x00000000000111db require /src/chain.c:25:5 (app+0x11db)`
fn frame(rewrite: &Rewrite<'_>, out: &mut Vec<u8>) {
    let symbols = rewrite.answer.symbols.iter();
    let position = symbols.take_while(|&symbol| !std::ptr::eq(symbol, rewrite.symbol)).count();
    let depth = if rewrite.symbol.inlined { format!(".{}", position + 1) } else { String::new() };
    // This format shows the address that was looked up.
    let step = rewrite.answer.adjustment;
    let address = rewrite.frame.address.unwrap_or(0).wrapping_sub(step);
    let number = format!("#{}", rewrite.kept.as_bstr());
    let width = DEPTH_WIDTH - 1;
    out.push_str(format!("{number:>NUMBER_WIDTH$}{depth:<width$} {address:#018x} "));
    out.push_str(rewrite.function());
    rewrite.place(" ", out);
    rewrite.module_plus(rewrite.answer.offset.map(|offset| offset.wrapping_sub(step)), out);
}
