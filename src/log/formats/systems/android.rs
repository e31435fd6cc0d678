//! Android's tombstones, also in logcat: frame 0 and one that a signal interrupted are exact, and
//! the rest are adjusted.

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, LogFormat, Numbering, symbolized,
};
use crate::model::frame::{BuildId, Frame, FrameState, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::report::TraceRole;
use crate::symbols::names::runtime::{is_trampoline_name, is_vdso};
use crate::util::number::parse;

const NAME: &str = "android";

/// Files of bytecode and of what the runtime compiles from it.
const MANAGED: [&str; 6] = [".oat", ".odex", ".vdex", ".dex", ".jar", ".art"];

/// `#01 pc 00000000000014e8  /lib/libw.so (fail+40) (BuildId: cc8b) at /src/chain.c:20:5`
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(" (");
    out.push_str(rewrite.function());
    if let Some(offset) = rewrite.offset_in_function().filter(|&offset| offset > 0) {
        out.push_str(format!("+{offset}"));
    }
    out.push(b')');
    out.push_str(rewrite.kept);
    rewrite.place(" at ", out);
})
.numbering(Numbering::Zeros);

#[derive(Clone, Default)]
pub struct Android {
    /// The number of the frame after the latest signal trampoline.
    interrupted: Option<u32>,
}

impl LogFormat for Android {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#… pc ", "), code ", "--- --- ---", "deallocated by thread "]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let frame = Cursor::at_each_number(line).find_map(|(start, number, cursor)| {
            let is_exact = number.value == 0 || self.interrupted == Some(number.value);
            let mut found =
                frame(start, cursor, if is_exact { PcKind::Exact } else { PcKind::Adjusted })?;
            self.interrupted = None;
            if is_trampoline(&found.frame) {
                self.interrupted = number.value.checked_add(1);
                found.frame.pc = PcKind::Exact;
            }
            Some(found.numbered(number).into())
        });
        events.extend(frame.or_else(|| heading(line).map(Event::from)));
    }
}

fn is_trampoline(frame: &Frame) -> bool {
    // The vdso's other functions call nothing, so they are innermost frames.
    let is_in_vdso = || frame.module.as_ref().is_some_and(|module| is_vdso(module.name()));
    frame.logged_name().is_some_and(|name| is_trampoline_name(name.as_bytes()))
        || (frame.pc != PcKind::Exact && is_in_vdso())
}

fn frame(start: usize, mut cursor: Cursor<'_>, pc: PcKind) -> Option<FrameMatch> {
    // The Play Console adds a blank and `0x`.
    cursor.eat(" ");
    cursor.expect("pc ")?;
    cursor.eat("0x");
    let digits = cursor.take_while(|byte| byte.is_ascii_hexdigit());
    if digits.len() < 8 || cursor.blanks() == 0 {
        return None;
    }
    let number = parse(digits, 16)?;
    let (text, location) = symbolized::split_place(cursor.rest());
    let (named, build_id) = match text.around_last(" (BuildId: ") {
        Some((named, id)) => (named, id.around(")").and_then(|(id, _)| BuildId::from_hex(id))),
        None => (text, None),
    };
    let path = named.around(" (").map_or(named, |(path, _)| path);
    let mut rest = Cursor::new(named, path.len());
    rest.eat(" (deleted)");
    // Where the library starts in its package. The pc does not count from there.
    if rest.eat(" (offset 0x") {
        rest.until(")")?;
    }
    let symbol = rest.rest().strip_prefix(b" (").and_then(|symbol| symbol.strip_suffix(b")"));
    let has_foreign_text = symbol.is_none() && !rest.is_at_end();
    let symbol = symbol.map(|symbol| split_number(symbol, "+", 10).unwrap_or((symbol, 0)));
    let mut frame = located(path, number, build_id);
    frame.pc = pc;
    if let Some((name, offset)) = symbol {
        frame.symbol = location.is_none().then(|| SymbolOffset::new(name, offset).into());
        frame.settle(FrameState::symbolized_if(frame.module.is_none()));
        frame = frame.symbolized_as(symbolized::frame(name, location));
    }
    let found = FrameMatch::new(frame, &FRAME, start, cursor.at + rest.at..cursor.rest_span().end);
    Some(FrameMatch {
        has_foreign_text,
        ..found.keeping(cursor.at + named.len()..cursor.at + text.len())
    })
}

fn located(path: &[u8], pc: u64, build_id: Option<BuildId>) -> Frame {
    let anonymous = path.strip_prefix(b"<anonymous:").and_then(|base| Cursor::new(base, 0).hex());
    if let Some(base) = anonymous.or((path == b"<unknown>").then_some(0)) {
        return Frame { address: base.checked_add(pc), doubtful: true, ..Frame::default() };
    }
    let is_managed = MANAGED.iter().any(|ending| path.ends_with_str(ending))
        || path.starts_with(b"[anon:")
        || path.starts_with(b"/memfd:");
    let library = path.around_last("!").map_or(path, |(_package, library)| library);
    Frame {
        module: Some(ModuleRef { build_id, ..ModuleRef::new(library) }),
        offset: Some(Offset::Address(pc)),
        state: if is_managed { FrameState::NoCode } else { FrameState::Raw },
        ..Frame::default()
    }
}

fn heading(line: &[u8]) -> Option<Heading> {
    if line.ends_with(b"--- --- --- --- --- --- --- ---") {
        return Some(
            Heading::of(NAME, line.position_of("--- --- ---")?).with_role(TraceRole::Thread),
        );
    }
    if line.has("deallocated by thread ") {
        return Some(Heading::title(TraceRole::Freed));
    }
    // libc logs `Fatal signal 11 …` too, but the frames come under the tombstone's line.
    Cursor::at_each(line, "signal ").find_map(|mut cursor| {
        if cursor.before().ends_with(b"Fatal ") {
            return None;
        }
        let start = cursor.at;
        cursor.expect("signal ")?;
        cursor.decimal()?;
        cursor.expect(" (")?;
        let crash =
            Headline::signal(Signal::starting(cursor.until("), code ")?)?, Reporter::Handler);
        Some(Heading::crash(NAME, Headline { is_from_system: true, ..crash }, start))
    })
}
