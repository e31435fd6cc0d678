//! What a report's headline says of a crash. The format that read the headline fills it in.

use super::source::Location;
use crate::util::text::{base_name, printable};

/// A signal that means a crash, as opposed to an interruption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Segv,
    Abrt,
    Bus,
    Ill,
    Fpe,
    Trap,
    Sys,
    /// It is also how a program is stopped on purpose, so it counts only in a few reporters' words.
    Kill,
}

impl Signal {
    /// Those that are a crash whoever names them.
    pub const ALL: [Self; 7] =
        [Self::Segv, Self::Abrt, Self::Bus, Self::Ill, Self::Fpe, Self::Trap, Self::Sys];

    pub fn name(self) -> &'static str {
        match self {
            Self::Segv => "SIGSEGV",
            Self::Abrt => "SIGABRT",
            Self::Bus => "SIGBUS",
            Self::Ill => "SIGILL",
            Self::Fpe => "SIGFPE",
            Self::Trap => "SIGTRAP",
            Self::Sys => "SIGSYS",
            Self::Kill => "SIGKILL",
        }
    }

    /// The signal whose name `text` starts with.
    pub fn starting(text: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|signal| text.starts_with(signal.name().as_bytes()))
    }

    /// The signal called `name`, with or without its `SIG`.
    pub fn named(name: &[u8]) -> Option<Self> {
        let short = name.strip_prefix(b"SIG").unwrap_or(name);
        Self::ALL.into_iter().find(|signal| signal.name().as_bytes()["SIG".len()..] == *short)
    }
}

/// Who reports a crash. One crash may be reported by each of them in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporter {
    /// The program's own runtime, which is about to abort, as after a failed assertion.
    Runtime,
    /// A sanitizer or another checker, which may let the program go on.
    Checker,
    /// A signal handler or a debugger.
    Handler,
    Shell,
    /// Whatever else started the program, or looks at it after its death.
    Launcher,
    /// A test runner, with a test's result.
    TestResult,
}

impl Reporter {
    /// Whether it speaks only once the program is dead.
    pub fn speaks_afterwards(self) -> bool {
        matches!(self, Self::Shell | Self::Launcher | Self::TestResult)
    }
}

/// The kinds of crash that are grouped or told apart in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Other,
    /// It has two stacks, and either may come first.
    DataRace,
    /// Its stack ends at any point of a recursion.
    StackOverflow,
    /// One panic can set off another.
    Panic,
    /// A test's result that is no crash, and only keeps that test's crashes from the next one's.
    NoCrash,
}

/// How the program is known to go on after a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequel {
    /// It may go on, and its exit status may tell of the report in the end.
    Unknown,
    /// It goes on as if nothing had happened, unless it has been told to stop at once.
    GoesOn,
    /// The same, though the line that is reported may go on to raise this signal.
    Risk(Signal),
    /// It may well die of this signal at once.
    Signal(Signal),
    /// It exits with a status of its own, or aborts.
    Exit,
    /// It is killed, by whichever signal.
    Death,
}

/// The traces that a headline can introduce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Introduces {
    /// The program is dead, and whoever reports that prints no trace.
    Nothing,
    /// The next trace, in whichever format the program's handler prints it.
    AnyTrace,
    /// Those of its own report, which have this format.
    Format(&'static str),
}

#[derive(Clone, Debug)]
pub struct Headline {
    /// Its name in reports and signatures, such as `heap-use-after-free` or `SIGSEGV`. Safe to print.
    pub kind: String,
    pub class: Class,
    pub signal: Option<Signal>,
    pub reporter: Reporter,
    /// Differs between two programs that could report the same crash. It means nothing else.
    pub producer: &'static str,
    pub sequel: Sequel,
    /// The expression that failed, the exception's type or the test's name. Safe to print.
    pub subject: String,
    /// What the program has to say of it, values and all. It is in no signature. Safe to print.
    pub message: String,
    /// The place that the headline itself names.
    pub location: Option<Location>,
    /// The function that the headline itself names.
    pub function: Option<String>,
    /// The program's name, where a shell or the kernel gives it.
    pub program: Option<String>,
    /// The test's name, where the report itself has it.
    pub test: Option<String>,
    /// Its producer writes the same report to several places, which may all be in one log.
    pub may_repeat: bool,
    /// Its report can run to thousands of lines, with a memory map or a server's state.
    pub is_long: bool,
    /// Its producer prints the stack first.
    pub follows_stack: bool,
    pub introduces: Introduces,
    /// Its producer always prints a stack next.
    pub promises_stack: bool,
    /// Its producer starts the stack this many lines below it, so a later frame is not the first.
    pub stack_distance: Option<u64>,
    /// Its producer ends the report with a line of its own, so until then the report is unfinished.
    pub promises_end: bool,
    /// The system wrote it, and so it need not have the prefix of the program's own lines.
    pub is_from_system: bool,
    /// It heads the stacks of a core dump or a minidump.
    pub is_of_dump: bool,
    /// The id of the process, where the headline gives it.
    pub pid: Option<u64>,
    /// The id of the process whose death a shell reports. That may be a wrapper around the one that crashed.
    pub reaped: Option<u64>,
    /// Where its own words start in its line.
    pub column: usize,
    /// Its line from that column on. The filter fills it in, unless the format has. Safe to print.
    pub text: String,
}

impl Headline {
    pub fn new(kind: impl AsRef<[u8]>, reporter: Reporter) -> Self {
        Self {
            kind: printable(kind.as_ref()).into_owned(),
            class: Class::Other,
            signal: None,
            reporter,
            producer: "",
            sequel: Sequel::Unknown,
            subject: String::new(),
            message: String::new(),
            location: None,
            function: None,
            program: None,
            test: None,
            may_repeat: false,
            is_long: false,
            follows_stack: false,
            introduces: Introduces::Nothing,
            promises_stack: false,
            stack_distance: None,
            promises_end: false,
            is_from_system: false,
            is_of_dump: false,
            pid: None,
            reaped: None,
            column: 0,
            text: String::new(),
        }
    }

    pub fn signal(signal: Signal, reporter: Reporter) -> Self {
        Self { signal: Some(signal), ..Self::new(signal.name(), reporter) }
    }

    /// For a checker that also handles signals, and names either in the same place.
    pub fn checked_or_signal(kind: &[u8]) -> Self {
        let signal = Signal::named(kind);
        let reporter = if signal.is_some() { Reporter::Handler } else { Reporter::Checker };
        Self { signal, ..Self::new(kind, reporter) }
    }

    pub fn in_program(self, command: &[u8]) -> Self {
        let name = Some(base_name(command)).filter(|name| !name.is_empty());
        Self { program: name.map(|name| printable(name).into_owned()), ..self }
    }

    pub fn saying(self, message: &[u8]) -> Self {
        Self { message: printable(message.trim_ascii()).into_owned(), ..self }
    }

    pub fn about(self, subject: &[u8]) -> Self {
        Self { subject: printable(subject).into_owned(), ..self }
    }
}
