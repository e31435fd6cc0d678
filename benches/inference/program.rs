//! Writes small C programs that crash at the end of a random chain of calls.

use std::fmt::Write;

use fastrand::Rng;

const PRELUDE: &str = "\
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#define KEPT __attribute__((noinline))
volatile int steps;
int *volatile nowhere;
KEPT int *find(void) { steps = 1; return nowhere; }
KEPT void print(int number) { void *frames[64]; backtrace_symbols_fd(frames, backtrace(frames, 64), 1); _exit(0); }
";

/// What the innermost function does: print its stack, fault in four ways, or abort.
const ENDINGS: [&str; 6] = [
    "print(0);",
    "*nowhere = how;",
    "*target = 1;",
    "steps = *found;",
    "if (how > 0) __builtin_trap();",
    "if (how > 0) abort();",
];
pub const KINDS: usize = ENDINGS.len();

pub struct Program {
    pub source: String,
    /// The functions on the stack with their lines, the handler's among them.
    pub stack: Vec<(String, u64)>,
}

/// With `edit`, it is the same program with a statement or a function added at that place.
pub fn program(seed: u64, edit: Option<usize>) -> Program {
    let mut random = Rng::with_seed(seed);
    let (length, ending) = (random.usize(4..10), ENDINGS[seed as usize % KINDS]);
    let mut source = PRELUDE.to_owned();
    let mut stack = vec![("print".to_owned(), source.lines().count() as u64)];
    for depth in 0..length {
        let is_edited = edit.is_some_and(|place| place % length == depth);
        let adds_function = edit.is_some_and(|place| place / length % 2 == 0);
        if is_edited && adds_function {
            source += "KEPT void added(int how) {\n  steps = how;\n}\n";
        }
        let name = format!("step{depth}");
        let kind = ["KEPT", "KEPT static", "KEPT __attribute__((cold))", "static inline"]
            [random.usize(..4)];
        let mut lines = vec![format!("{kind} void {name}(int *target, int how) {{")];
        if is_edited && !adds_function {
            lines.push("steps ^= how;".into());
        }
        lines.extend((0..random.usize(..3)).map(|_| format!("steps += {};", random.u32(1..999))));
        let callee = format!("step{}", depth.wrapping_sub(1));
        let statement = match random.u8(..4) {
            _ if depth == 0 => {
                lines.extend(ending.contains("found").then(|| "int *found = find();".into()));
                ending.to_owned()
            }
            0 => {
                lines.push(format!("void (*volatile call)(int *, int) = {callee};"));
                "call(target, how);".to_owned()
            }
            1 => format!("if (how < 99) {callee}(target, how);"),
            _ => format!("{callee}(target, how);"),
        };
        lines.push(statement);
        stack.push((name, (source.lines().count() + lines.len()) as u64));
        // Without a statement after it, the call may become a jump.
        lines.extend((depth == 0 || random.u8(..3) > 0).then(|| format!("steps = {depth};")));
        writeln!(source, "{}\n}}", lines.join("\n  ")).unwrap();
    }
    source += "int main(int how, char **words) {\n  signal(SIGSEGV, print), signal(SIGILL, print), signal(SIGABRT, print);\n";
    writeln!(source, "  step{}(nowhere, how);", length - 1).unwrap();
    stack.push(("main".to_owned(), source.lines().count() as u64));
    source += "  return steps;\n}\n";
    Program { source, stack }
}
