//! The Linux kernel's call traces: return addresses, as `symbol+offset/size`.
//!
//! In the reports of 32-bit Arm, only `PC is at` and `LR is at` are read.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, LogFormat, Number, Numbering, symbolized,
};
use crate::model::frame::{BuildId, Frame, FrameState, ModuleRef, PcKind, SymbolOffset};
use crate::model::headline::{Headline, Reporter, Sequel};
use crate::model::report::{TraceKind, TraceRole};

const NAME: &str = "kernel";

static FRAME: FrameFormat = FrameFormat::appending(NAME).numbering(Numbering::Repeated);

/// How a report's first line starts, and the kind of crash that it is.
const HEADLINES: [(&str, &str); 31] = [
    ("BUG: kernel NULL pointer dereference", "null-dereference"),
    ("BUG: unable to handle ", "page-fault"),
    ("Unable to handle kernel ", "page-fault"),
    ("general protection fault, ", "general-protection-fault"),
    ("general protection fault: ", "general-protection-fault"),
    ("kernel BUG at ", "kernel-bug"),
    ("WARNING: CPU: ", "kernel-warning"),
    ("Kernel panic - not syncing: ", "kernel-panic"),
    ("BUG: KASAN: ", "kasan"),
    ("BUG: KFENCE: ", "kfence"),
    ("BUG: KCSAN: ", "kcsan"),
    ("BUG: KMSAN: ", "kmsan"),
    ("BUG: soft lockup - CPU#", "soft-lockup"),
    ("Watchdog detected hard LOCKUP", "hard-lockup"),
    ("BUG: workqueue lockup - ", "workqueue-lockup"),
    (" self-detected stall on CPU", "rcu-stall"),
    (" detected stalls on CPUs/tasks", "rcu-stall"),
    (" detected expedited stalls on CPUs/tasks", "rcu-stall"),
    (" blocked for more than ", "hung-task"),
    ("BUG: scheduling while atomic: ", "scheduling-while-atomic"),
    ("BUG: sleeping function called from invalid context", "sleeping-while-atomic"),
    ("BUG: spinlock ", "spinlock-bug"),
    ("WARNING: possible circular locking dependency", "lock-order"),
    ("WARNING: possible irq lock inversion dependency", "lock-order"),
    ("-unsafe lock order detected", "lock-order"),
    ("WARNING: possible recursive locking", "recursive-lock"),
    ("WARNING: inconsistent lock state", "inconsistent-lock"),
    ("WARNING: bad unlock balance", "unbalanced-unlock"),
    ("WARNING: held lock freed!", "held-lock-freed"),
    ("WARNING: suspicious RCU usage", "suspicious-rcu-usage"),
    // Since 6.19, a warning starts with its place.
    (", CPU#", "kernel-warning"),
];

/// A panic with one of these only follows from the report before it.
const CONSEQUENCES: [&str; 8] = [
    "softlockup: ",
    "Hard LOCKUP",
    "hung_task: ",
    "RCU Stall",
    "Fatal exception",
    "panic_on_warn",
    "end Kernel",
    ": Oops",
];

#[derive(Clone, Default)]
pub struct Kernel {
    /// Counts the frames from a `RIP` line on. With numbers, a trace outlasts the registers.
    next_number: Option<u32>,
    has_call_trace: bool,
    /// The latest faulting address, which the kernel prints more than once.
    fault: Option<Box<SymbolOffset>>,
}

impl LogFormat for Kernel {
    fn literals(&self) -> Vec<&'static str> {
        let titles = ["Call Trace:", "Call trace:", "Allocated by task ", "Freed by task "];
        [&["/0x…+0x", "---[ end trace "][..], &titles, &HEADLINES.map(|(lead, _)| lead)].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(heading) = self.heading(line) {
            self.next_number = None;
            events.push(heading.into());
        } else if line.has("---[ end trace ") {
            self.next_number = None;
        } else if let Some(entry) = Cursor::at_each(line, "+0x").find_map(entry) {
            events.extend(self.frame_match(line, entry).map(Event::from));
        }
    }
}

impl Kernel {
    fn heading(&mut self, line: &[u8]) -> Option<Heading> {
        if let Some(prefix) =
            line.strip_suffix(b"Call Trace:").or(line.strip_suffix(b"Call trace:"))
        {
            let is_continued =
                !std::mem::replace(&mut self.has_call_trace, true) && self.next_number.is_some();
            return (!is_continued).then(|| Heading::of(NAME, prefix.len()));
        }
        if line.ends_with(b":") && line.has("Allocated by task ") {
            return Some(Heading::title(TraceRole::Allocated));
        } else if line.ends_with(b":") && line.has("Freed by task ") {
            return Some(Heading::title(TraceRole::Freed));
        }
        let (start, kind) = HEADLINES
            .iter()
            .find_map(|&(words, kind)| Some((headline_start(line, words, kind)?, kind)))?;
        if kind == "kernel-panic" && CONSEQUENCES.iter().any(|text| line.has(text)) {
            return Some(Heading::title(TraceRole::Other));
        }
        self.fault = None;
        let bug = Cursor::after(line, "BUG: KASAN: ").map(|mut cursor| cursor.word());
        let mut crash = Headline::new(bug.unwrap_or(kind.as_bytes()), Reporter::Checker);
        // An oops kills the process in whose system call it happens.
        if matches!(
            kind,
            "null-dereference" | "page-fault" | "general-protection-fault" | "kernel-bug"
        ) {
            crash.sequel = Sequel::Death;
        }
        Some(Heading::crash(NAME, crash, start))
    }

    fn frame_match(
        &mut self,
        line: &[u8],
        (at, mut frame): (Cursor<'_>, Frame),
    ) -> Option<FrameMatch> {
        let (start, lead) = lead(at)?;
        let lead = if line.has(" (unreliable)") { Lead::Remark } else { lead };
        let is_known_fault = self.fault == frame.symbol;
        let kind = match lead {
            Lead::Entry => TraceKind::Stack,
            Lead::Rip if self.next_number.is_some() || !is_known_fault => TraceKind::Stack,
            _ => TraceKind::Aside,
        };
        // On Arm the call trace starts with the faulting address.
        if matches!(lead, Lead::Rip | Lead::Pc | Lead::Ip)
            || (lead == Lead::Entry && is_known_fault)
        {
            frame.pc = PcKind::Exact;
        }
        if lead == Lead::Rip && kind == TraceKind::Stack && self.next_number.is_none() {
            self.next_number = Some(0);
            self.has_call_trace = false;
            self.fault.clone_from(&frame.symbol);
        } else if lead == Lead::Pc {
            self.fault.clone_from(&frame.symbol);
        }
        let end = line.len()..line.len();
        let mut found = FrameMatch::new(frame, &FRAME, start, end).of_kind(kind);
        if kind == TraceKind::Stack
            && let Some(next) = &mut self.next_number
        {
            found.number = Some(Number { value: *next, span: start..start });
            *next = next.saturating_add(1);
        }
        Some(found)
    }
}

/// Where the headline with these `words` starts, if the line has one.
fn headline_start(line: &[u8], words: &'static str, kind: &str) -> Option<usize> {
    let found = Cursor::new(line, line.position_of(words)?);
    if !words.starts_with([' ', ',', '-']) {
        return found.starts_word().then_some(found.at);
    }
    // A headline that is known by its end starts with a word of its own.
    let first_words: &[&str] =
        if kind == "hung-task" { &["INFO: task "] } else { &["INFO: ", "WARNING: "] };
    first_words.iter().find_map(|it| found.before().position_of(it))
}

/// What the words before a symbol make of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    Entry,
    /// x86's faulting address, which its call trace leaves out.
    Rip,
    /// Arm's, which its call trace repeats.
    Pc,
    /// The same in the words of an older x86 kernel, which says it up to three times.
    Ip,
    /// A return address that is no frame: a stale word on the stack, or the link register.
    Remark,
}

/// What comes before the symbol at `symbol`, and where that starts.
fn lead(symbol: Cursor<'_>) -> Option<(usize, Lead)> {
    let mut before = symbol.before();
    // PowerPC starts an entry with `[STACK] [ADDRESS] `.
    let is_column =
        |text: &[u8]| matches!(text.len(), 8 | 16) && text.iter().all(u8::is_ascii_hexdigit);
    while let Some(text) = before.strip_suffix(b"] ")
        && let Some((head, column)) = text.around_last("[")
        && is_column(column)
    {
        before = head;
    }
    let has_columns = before.len() < symbol.at;
    let leads = [
        ("NIP ", Lead::Pc),
        ("LR ", Lead::Remark),
        ("RIP: 0010:", Lead::Rip),
        ("EIP: ", Lead::Rip),
        ("IP: ", Lead::Ip),
        ("pc : ", Lead::Pc),
        ("PC is at ", Lead::Pc),
        ("LR is at ", Lead::Remark),
        ("lr : ", Lead::Remark),
        ("? ", Lead::Remark),
    ];
    let known = leads
        .into_iter()
        .find_map(|(text, lead)| Some((before.strip_suffix(text.as_bytes())?, lead)));
    let (before, lead) = known.unwrap_or((before, Lead::Entry));
    // Old kernels, and `/proc/PID/stack`, start an entry with `[<ADDRESS>] `.
    let bracket = before.strip_suffix(b">] ").and_then(|text| text.last_position_of("[<"));
    if bracket.is_some()
        && let Some(start) =
            before.last_position_of("RIP").or_else(|| before.last_position_of("IP: "))
    {
        return Some((start, Lead::Ip));
    }
    let is_indented = matches!(before, [] | [b' '] | [.., b'\t'] | [.., b' ', b' ']);
    (known.is_some() || bracket.is_some() || is_indented || has_columns)
        .then_some((bracket.unwrap_or(before.len()), lead))
}

/// `probe+0x1a/0x40 [demo BUILDID]`, given a cursor at its `+`.
fn entry(mut cursor: Cursor<'_>) -> Option<(Cursor<'_>, Frame)> {
    let symbol = cursor.back_over(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
    let name = &cursor.before()[symbol.at..];
    if name.is_empty() {
        return None;
    }
    cursor.expect("+")?;
    let offset = cursor.address()?;
    cursor.expect("/")?;
    let size = Some(cursor.address()?);
    let mut module = ModuleRef::new(b"vmlinux");
    if cursor.eat(" [") {
        let mut inner = Cursor::new(cursor.until("]")?, 0);
        module.path = inner.word().into();
        module.build_id = BuildId::from_hex(inner.rest().trim_ascii());
    }
    // Arm marks where it found an entry. With `P`, or at a function's first byte, it is no return address.
    let mut is_interrupted = offset == 0;
    let mut after_marks = cursor;
    if after_marks.eat(" (")
        && let Some(marks) = after_marks.until(")")
        && (marks == b"unreliable" || marks.iter().all(|mark| b"CFKPTU".contains(mark)))
    {
        is_interrupted |= marks.contains(&b'P');
        cursor = after_marks;
    }
    let frame = Frame {
        module: Some(module),
        is_in_kernel: true,
        symbol: Some(SymbolOffset { size, ..SymbolOffset::new(name, offset) }.into()),
        pc: if is_interrupted { PcKind::Exact } else { PcKind::Return },
        state: FrameState::symbolized_if(!cursor.is_at_end()),
        ..Frame::default()
    };
    let logged = if cursor.is_at_end() {
        symbolized::frame(name, None)
    } else {
        cursor.expect(" in ")?;
        symbolized::function_and_location(cursor.rest())
    };
    Some((symbol, frame.symbolized_as(logged)))
}
