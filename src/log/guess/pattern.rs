//! A reading as the flags that would ask for it.

use super::readings::{Interpretation, NumberKind};
use super::run::{Cell, RowRun};
use crate::model::answer::Answer;
use crate::model::frame::PcKind;

/// What `RowRun::module_of` takes for a module, less the test for source files.
const MODULE: &str =
    r"(?<module>\.{0,2}/(?:[\w./-]|\+\+)+|(?:[\w.-]|\+\+)+\.(?:so[.\d]*|dll|exe|dylib))";

/// `cells` are those of the frames that `answers` are for.
pub fn flags(run: &RowRun, cells: &[Cell], reading: Interpretation, answers: &[Answer]) -> String {
    let cell = cells[cells.len() / 2];
    let number = run.number(cell);
    let context = number.context;
    let spelled = |least: usize| {
        if context.has_prefix {
            "0x[0-9a-fA-F]+".into()
        } else {
            format!(r"\b[0-9a-fA-F]{{{least},16}}\b")
        }
    };
    let shortest = cells.iter().map(|&it| run.number(it).span.len()).min().unwrap_or(3);
    let digits = spelled(3);
    let name = if reading.kind == NumberKind::Address { "address" } else { "offset" };
    let edge = |byte: u8, end: &str| match byte {
        b' ' => format!(r"(?:{end}|\s)"),
        b'\'' | 0x7f.. | ..b' ' => format!(r"\x{byte:02x}"),
        _ => regex::escape(&char::from(byte).to_string()),
    };
    let (before, after) = (edge(context.before, "^"), edge(context.after, "$"));
    let own = format!("(?<{name}>{})", spelled(shortest.min(8)));
    let module = cells.iter().find_map(|&it| {
        Some(run.module_of(it, reading.is_list)?.start < run.number(it).span.start)
    });
    let pattern = if reading.is_list {
        module.map_or(own.clone(), |_| format!(r"(?:{MODULE}\+)?{own}"))
    } else {
        let skipped = format!(".*?{before}{digits}").repeat(context.ordinal.into());
        let named = |is_before| {
            if module == Some(is_before) { format!("(?:.*?{MODULE})?") } else { String::new() }
        };
        format!("^{}{skipped}.*?{before}{own}{after}{}.*", named(true), named(false))
    };
    let kind = match answers.iter().any(|answer| answer.pc == PcKind::Adjusted) {
        true => " --pc-type calls",
        // To a pattern, a frame after another line is the first of a new trace.
        false
            if reading.starts_exact
                && cells
                    .windows(2)
                    .all(|it| run.rows[it[0].row].line.abs_diff(run.rows[it[1].row].line) <= 1) =>
        {
            ""
        }
        false => " -r",
    };
    let caveat = match (reading.is_outermost_first, reading.kind) {
        (true, _) => ", but outermost frame first, which no pattern can say",
        (_, NumberKind::InFile) => ", but with positions in the file, which no pattern can say",
        _ => "",
    };
    format!("--pattern '{pattern}'{kind}{caveat}")
}
