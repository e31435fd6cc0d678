//! Lines with numbers that follow each other closely, and the columns that they form.

use std::ops::Range;

use bstr::ByteSlice;

use super::numbers::{self, HexNumber, Surroundings};
use crate::log::parse::cursor::Words;
use crate::model::distance;
use crate::model::headline::Signal;
use crate::util::limits;
use crate::util::number::without_0x;

/// Fewer frames prove nothing.
pub const FRAMES: usize = 3;

/// A line with more is a table's or a list, and no frame.
const COLUMNS: usize = 8;
/// No module's code is larger.
const MODULE_BYTES: u64 = 1 << 28;

#[derive(Clone)]
pub struct Row {
    text: Range<usize>,
    numbers: Range<usize>,
    /// Counts all lines from the run's start.
    pub line: u32,

    /// The next line is its source file and line, as libbacktrace and GCC print them.
    pub has_place_below: bool,
}

/// One number of a run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub row: usize,
    index: usize,
}

/// Numbers that may be code addresses: one from each of some rows, or all from one.
#[derive(Clone)]
pub struct Column {
    pub cells: Vec<Cell>,
    pub is_list: bool,
}

#[derive(Clone, Default)]
pub struct RowRun {
    pub rows: Vec<Row>,
    texts: Vec<u8>,
    numbers: Vec<HexNumber>,
    lines: u32,
    /// The latest line that had more than a process id or the like.
    latest: u32,
}

impl RowRun {
    /// Takes the next line, and says whether it has become a row.
    pub fn push(&mut self, text: &[u8]) -> bool {
        let (text, first) = (text.trim_ascii_end(), self.numbers.len());
        self.pass(text);
        if text.len() <= limits::GUESSED_LINE_BYTES {
            numbers::find(text, limits::GUESSED_FRAMES, &mut self.numbers);
        }
        // What is left of a torn frame shows that the next one is not the first.
        let has_numbers = self.numbers.len() > first || numbers::has_torn_one(text);
        if self.rows.is_empty() || self.numbers[first..].iter().any(|it| is_telling(text, it)) {
            self.latest = self.lines;
        }
        if has_numbers {
            let start = self.texts.len();
            self.texts.extend_from_slice(text);
            self.rows.push(Row {
                text: start..self.texts.len(),
                numbers: first..self.numbers.len(),
                line: self.lines,

                has_place_below: false,
            });
        }
        has_numbers
    }

    /// Takes a line whose numbers do not count.
    pub fn pass(&mut self, text: &[u8]) {
        self.lines += 1;
        if let Some(above) = self.rows.last_mut().filter(|it| it.line + 1 == self.lines) {
            above.has_place_below =
                text.starts_with(b"\t") && !text.trim_ascii().contains(&b' ') && shows_place(text);
        }
    }

    /// Whether no further line can belong to it.
    pub fn is_over(&self) -> bool {
        self.rows.len() >= limits::GUESSED_FRAMES || self.rows.is_empty() || self.lines_left() == 0
    }

    pub fn lines_left(&self) -> u64 {
        (distance::ADJACENT + 1).saturating_sub((self.lines - self.latest).into())
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.texts.clear();
        self.numbers.clear();
        self.lines = 0;
    }

    pub fn text(&self, row: usize) -> &[u8] {
        &self.texts[self.rows[row].text.clone()]
    }

    pub fn number(&self, cell: Cell) -> &HexNumber {
        &self.numbers[cell.index]
    }

    pub fn count_in(&self, row: usize) -> usize {
        self.rows[row].numbers.len()
    }

    fn cells_of(&self, row: usize) -> impl Iterator<Item = Cell> + Clone {
        self.rows[row].numbers.clone().map(move |index| Cell { row, index })
    }

    /// The columns that are worth a closer look.
    pub fn columns(&self) -> Vec<Column> {
        let has_enough =
            self.numbers.len() >= FRAMES && self.numbers.iter().any(|it| is_unaligned(it.value));
        if !has_enough {
            return Vec::new();
        }
        let mut columns: Vec<(Surroundings, Vec<Cell>)> = Vec::new();
        let rows = (0..self.rows.len()).filter(|&row| {
            self.rows.len() >= FRAMES
                && (1..=COLUMNS).contains(&self.count_in(row))
                && !self.is_data(row)
        });
        for cell in rows.flat_map(|row| self.cells_of(row)) {
            let context = self.number(cell).context;
            match columns.iter_mut().find(|(own, _)| *own == context) {
                Some((_, cells)) => cells.push(cell),
                None => columns.push((context, vec![cell])),
            }
        }
        columns.iter_mut().for_each(|(_, cells)| self.drop_headlines(cells));
        let columns = columns.into_iter().filter(|(_, cells)| self.may_be_stack(cells));
        let mut columns: Vec<_> =
            columns.map(|(_, cells)| Column { cells, is_list: false }).collect();
        for row in
            (0..self.rows.len()).filter(|&row| self.count_in(row) >= FRAMES && !self.is_data(row))
        {
            self.add_lists(row, &mut columns);
        }
        columns
    }

    /// Whether a row's numbers are surely no frames that people are meant to read.
    fn is_data(&self, row: usize) -> bool {
        self.is_memory(row) || self.has_range(row) || self.is_sample(row)
    }

    /// Whether a row is a profiler's record, such as `1: 4096 [1: 4096] @ 0x… 0x…` or `0x…;0x…;0x… 12`.
    /// It has no words, and the program that reads it would take any added text for addresses.
    fn is_sample(&self, row: usize) -> bool {
        let text = self.text(row);
        let is_number =
            |word: &[u8]| without_0x(word).unwrap_or(word).iter().all(u8::is_ascii_hexdigit);
        self.count_in(row) > 1
            && text.find_byteset("@;").is_some()
            && text.split(|byte| !byte.is_ascii_alphanumeric()).all(is_number)
    }

    /// Whether a row starts with the two ends of some memory, as in a table of sections or mappings.
    fn has_range(&self, row: usize) -> bool {
        let (text, numbers) = (self.text(row), &self.numbers[self.rows[row].numbers.clone()]);
        let is_dash = |from: &HexNumber, to: &HexNumber| {
            matches!(text[from.span.end..to.span.start].trim_ascii(), b"-" | b"->")
        };
        match numbers {
            // A list may have such marks between all its frames.
            [from, to, rest @ ..]
                if is_dash(from, to) && !rest.first().is_some_and(|next| is_dash(to, next)) =>
            {
                from.span.len() == to.span.len() && to.value.wrapping_sub(from.value) < MODULE_BYTES
            }
            _ => false,
        }
    }

    /// Takes out of a column the addresses in its headlines, such as that of the data which a program could not read.
    fn drop_headlines(&self, cells: &mut Vec<Cell>) {
        let is_in_headline =
            |cell: &Cell| tells_of_fault(&self.text(cell.row)[..self.number(*cell).span.start]);
        if cells.len() > FRAMES
            && cells.iter().filter(|cell| is_in_headline(cell)).count() * FRAMES < cells.len()
        {
            cells.retain(|cell| !is_in_headline(cell));
        }
    }

    /// Whether a row has an address and the words that lie there, up to the address of its neighbour.
    /// Or it gives its distance from the stack pointer, as in `sp + 2 slots`.
    /// A dump of a stack has return addresses, but also those of calls that are long over.
    fn is_memory(&self, row: usize) -> bool {
        let (text, numbers) = (self.text(row), &self.numbers[self.rows[row].numbers.clone()]);
        let is_word = |pair: &&[HexNumber]| {
            let gap = &text[pair[0].span.end..pair[1].span.start];
            gap.strip_prefix(b":").unwrap_or(gap).trim_ascii().is_empty()
        };
        let width = |number: &HexNumber| {
            (number.span.len() as u64 - 2 * u64::from(number.context.has_prefix)) / 2
        };
        let neighbours = [row.checked_sub(1), Some(row + 1).filter(|&next| next < self.rows.len())];
        let before = &text[..numbers[0].span.start];
        let is_slot = before.has("sp + ") || before.has("sp+");
        is_slot
            || (0..numbers.len().min(FRAMES)).any(|place| {
                let bytes: u64 = numbers[place..]
                    .windows(2)
                    .take_while(is_word)
                    .map(|pair| width(&pair[1]))
                    .sum();
                let mut others = neighbours
                    .iter()
                    .flatten()
                    .filter_map(|&other| self.cells_of(other).nth(place));
                bytes > 0
                    && others
                        .any(|cell| self.number(cell).value.abs_diff(numbers[place].value) == bytes)
            })
    }

    /// All of a row's numbers of one kind, or every second one, as in `pc:sp pc:sp`.
    fn add_lists(&self, row: usize, columns: &mut Vec<Column>) {
        let prefixed =
            self.cells_of(row).filter(|&cell| self.number(cell).context.has_prefix).count();
        let is_item = |cell: &Cell| {
            let HexNumber { span, context, .. } = self.number(*cell);
            // Without `0x`, only punctuation tells short numbers from the words of a hex dump.
            let is_marked = span.len() >= 6 || context.before != b' ' || context.after != b' ';
            if prefixed >= FRAMES { context.has_prefix } else { is_marked }
        };
        let mut items = self.cells_of(row).filter(is_item);
        // In `fault at 0x10, stack: 0x… 0x…`, words set the first number apart from the list.
        let mut spans = items.clone().map(|cell| &self.number(cell).span);
        if let (Some(first), Some(second)) = (spans.next(), spans.next())
            && tells_of_fault(&self.text(row)[..first.start])
            && self.text(row)[first.end..second.start]
                .split(|&byte| !numbers::is_in_word(byte))
                .any(|word| word.len() > 3 && word.iter().all(u8::is_ascii_alphabetic))
            && spans.next().is_some_and(|third| third.start - second.end < second.start - first.end)
        {
            items.next();
        }
        for (skipped, step) in [(0, 1), (0, 2), (1, 2)] {
            let cells = items.clone().skip(skipped).step_by(step);
            let cells: Vec<Cell> =
                if cells.clone().nth(FRAMES - 1).is_some() { cells.collect() } else { return };
            let is_paired = || {
                cells.iter().all(|it| self.number(*it).context.after != b' ')
                    || cells.iter().all(|it| self.number(*it).context.before != b' ')
            };
            if (step == 1 || is_paired()) && self.may_be_stack(&cells) {
                columns.push(Column { cells, is_list: true });
            }
        }
    }

    /// Rules out data, tables and listings by their values alone, before any file is opened.
    pub fn may_be_stack(&self, cells: &[Cell]) -> bool {
        let values = cells.iter().map(|&cell| self.number(cell).value);
        if cells.len() < FRAMES
            || values.clone().filter(|&it| is_unaligned(it)).count() * 5 <= cells.len()
            || !cells.iter().any(|&cell| is_telling(self.text(cell.row), self.number(cell)))
        {
            return false;
        }
        let mut values: Vec<u64> = values.collect();
        values.dedup();
        let steps = || values.windows(2).map(|pair| pair[0].abs_diff(pair[1]));
        let is_ordered = values.is_sorted() || values.iter().rev().is_sorted();
        let falls = values.windows(2).filter(|pair| pair[0] > pair[1]).count();
        let is_listing = (values.len() > 32 && (is_ordered || falls * 24 < values.len()))
            || (is_ordered && steps().filter(|&step| step < 6).count() * 3 > values.len());
        if is_listing || (is_ordered && values.len() > FRAMES && steps().min() == steps().max()) {
            return false;
        }
        values.retain(|&value| value > 0xff);
        values.sort_unstable();
        values.dedup();
        // A stack's addresses lie in a few modules, and data's are spread out.
        let near = values.windows(2).filter(|pair| pair[1] - pair[0] < MODULE_BYTES).count();
        near >= FRAMES - 1 && near * 2 >= values.len()
    }

    /// The `FUNCTION FILE:LINE` that an earlier pass has added for `cell`.
    pub fn earlier_answer(&self, cell: Cell, is_list: bool) -> Option<&[u8]> {
        let rest = &self.text(cell.row)[self.number(cell).span.end..];
        if !is_list {
            return rest.around(" in ").map(|(_, answer)| answer);
        }
        // In a list, it ends with its first word that is a place.
        let answer = rest.strip_prefix(b" in ")?;
        let mut ends = answer.find_iter(" ").chain([answer.len()]);
        ends.find(|&end| shows_place(&answer[..end])).map(|end| &answer[..end])
    }

    /// The module that `cell`'s line names for it. In a list, only one that is joined to it by `+`.
    pub fn module_of(&self, cell: Cell, is_list: bool) -> Option<Range<usize>> {
        let (text, span) = (self.text(cell.row), &self.number(cell).span);
        if (is_list && !text[..span.start].ends_with(b"+"))
            || memchr::memchr2(b'/', b'.', text).is_none()
        {
            return None;
        }
        let own =
            text[span.end..].position_of(" in ").filter(|&at| shows_place(&text[span.end + at..]));
        let text = &text[..own.map_or(text.len(), |at| span.end + at)];
        // A plus ends a path, unless it is one of the two in `libstdc++`.
        let ends_word = |at: &usize| {
            matches!(text[*at], b' ' | b'\t' | b'!' | b'"' | b'\''..=b')' | b'+' | b',' | b':'..=b'>' | b'@' | b'[' | b']' | b'`' | b'{'..=b'}')
                && !(text[*at..].starts_with(b"++") || text[..=*at].ends_with(b"++"))
        };
        let mut start = 0;
        let words = (0..text.len())
            .filter(ends_word)
            .chain([text.len()])
            .map(|end| std::mem::replace(&mut start, end + 1)..end);
        let spans = words.filter(|word| is_module(&text[word.clone()]));
        let nearest =
            spans.min_by_key(|it| it.end.abs_diff(span.start).min(it.start.abs_diff(span.end)))?;
        Some(nearest).filter(|it| !is_list || (it.end + 1 == span.start && text[it.end] == b'+'))
    }
}

/// Whether the number in `text` is more than a process id, a line number, a random id or the like.
fn is_telling(text: &[u8], number: &HexNumber) -> bool {
    if !number.context.has_prefix && !numbers::is_canonical(number.value) {
        return false;
    }
    number.span.len() >= 6 || !text[number.span.clone()].iter().all(u8::is_ascii_digit)
}

/// Data is aligned, and most return addresses are not.
fn is_unaligned(value: u64) -> bool {
    !value.is_multiple_of(8) && value > 0xff
}

/// Whether `text` has a word that a headline would have before an address.
fn tells_of_fault(text: &[u8]) -> bool {
    const WORDS: [&str; 6] = ["fault", "segfault", "signal", "exception", "violation", "address"];
    let mut words = text.split(|&byte| !numbers::is_in_word(byte));
    words.any(|word| {
        Signal::starting(word).is_some()
            || WORDS.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
    })
}

const SOURCES: [&str; 14] =
    ["c", "cc", "cpp", "cxx", "h", "hpp", "rs", "go", "py", "js", "java", "f90", "S", "zig"];

/// A path, or a library's name. A program's bare name is not told from other words, and needs not be.
fn is_module(word: &[u8]) -> bool {
    let name = word.rsplit(|&byte| byte == b'/').next().unwrap_or(word);
    let extension =
        name.iter().rposition(|&byte| byte == b'.').map_or(&[][..], |dot| &name[dot + 1..]);
    let is_library =
        name.has(".so.") || [&b"so"[..], b"dll", b"exe", b"dylib"].contains(&extension);
    let is_path = matches!(word, [b'/', _, ..] | [b'.', b'/' | b'.', ..]) && !name.is_empty();
    is_library || (is_path && !SOURCES.iter().any(|it| it.as_bytes() == extension))
}

/// Whether `text` has a source file and a line.
pub fn shows_place(text: &[u8]) -> bool {
    let ends_in_source = |head: &[u8]| {
        let extension = head.rfind_byte(b'.').map(|dot| &head[dot + 1..]);
        extension.is_some_and(|it| SOURCES.iter().any(|source| source.as_bytes() == it))
            || (head.rsplit_str(" ").take(1).any(|path| path.contains(&b'/')) && head.has(" in "))
    };
    memchr::memchr_iter(b':', text).take(64).any(|at| {
        text.get(at + 1).is_some_and(u8::is_ascii_digit)
            && !text[at..].starts_with(b":0x")
            && ends_in_source(&text[..at])
    })
}
