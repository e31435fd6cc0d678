//! Cuts a column into the stacks that it may hold.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::numbers::is_in_word;
use super::run::{Cell, FRAMES, RowRun};
use crate::log::parse::prefix::PrefixKeys;
use crate::model::distance;

/// Words at a line's start that may name its thread, and small numbers that may count its frames.
const LEADING: usize = 4;

#[derive(Clone, Copy)]
pub struct Item {
    pub cell: Cell,
    /// The entry before it may be of another stack, or no frame.
    pub follows_gap: bool,
    /// Its line is worded as most of the others are.
    pub is_typical: bool,
}

pub struct Series {
    pub entries: Vec<Item>,
    /// Its lines are numbered one by one.
    pub is_numbered: bool,
}

/// The ways to share out `cells` among threads, the simplest first. A format may have a column for those.
pub fn by_thread(run: &RowRun, cells: &[Cell], keys: &PrefixKeys) -> Vec<Vec<Vec<Cell>>> {
    let grouped = |labels: Vec<&[u8]>| {
        let mut groups: Vec<(&[u8], Vec<Cell>)> = Vec::new();
        for (&cell, label) in cells.iter().zip(labels) {
            match groups.iter_mut().find(|(own, _)| *own == label) {
                Some((_, group)) => group.push(cell),
                None => groups.push((label, vec![cell])),
            }
        }
        groups.into_iter().map(|(_, group)| group).collect::<Vec<_>>()
    };
    let timeless = |cell: &Cell| keys.key(&run.text(cell.row)[..run.number(*cell).span.start]);
    let heads: Vec<Vec<u8>> = cells.iter().map(timeless).collect();
    let by_word = |index| {
        grouped(
            heads.iter().map(|head| head.split_str(" ").nth(index).unwrap_or_default()).collect(),
        )
    };
    let is_even = |groups: &Vec<Vec<Cell>>| {
        groups.len() > 1 && groups.iter().all(|group| group.len() >= FRAMES)
    };
    [vec![cells.to_vec()]].into_iter().chain((0..LEADING).map(by_word).filter(is_even)).collect()
}

/// The stacks in one thread's cells, as far as the frames' numbers tell them apart.
pub fn stacks(run: &RowRun, cells: &[Cell], is_list: bool) -> Vec<Series> {
    let numbers = if is_list { None } else { frame_numbers(run, cells) };
    let distance = |at: usize| run.rows[cells[at].row].line - run.rows[cells[at - 1].row].line;
    let usual_distance = (1..cells.len()).map(distance).min();
    let typical = if is_list { typical_items(run, cells) } else { typical(run, cells) };
    let mut stacks: Vec<Series> = Vec::new();
    for (at, &cell) in cells.iter().enumerate() {
        let step = numbers
            .as_ref()
            .filter(|_| at > 0)
            .map(|it| it[at].zip(it[at - 1]).map_or(-1, |(own, last)| own - last));
        if at == 0
            || u64::from(distance(at)) > distance::ADJACENT + 1
            || step.is_some_and(|step| step < 0)
        {
            stacks.push(Series { entries: Vec::new(), is_numbered: numbers.is_some() });
        }
        let follows_gap = at > 0
            && step.map_or(
                Some(distance(at)) > usual_distance || !typical[..at].contains(&true),
                |step| step > 1,
            );
        let is_typical = typical[at] || numbers.as_ref().is_some_and(|it| it[at].is_some());
        if let Some(stack) = stacks.last_mut() {
            stack.entries.push(Item { cell, follows_gap, is_typical });
        }
    }
    stacks
}

impl Series {
    /// What else to try if the whole does not fit: its typical lines, and its parts between gaps.
    pub fn alternatives(&self) -> Vec<Self> {
        let typical: Vec<Item> = self.entries.iter().copied().filter(|it| it.is_typical).collect();
        let parts = typical.chunk_by(|_, next| !next.follows_gap).map(<[Item]>::to_vec);
        let mut all: Vec<Vec<Item>> = [typical.clone()].into_iter().chain(parts).collect();
        all.dedup_by_key(|entries| (entries.len(), entries.first().map(|it| it.cell)));
        all.retain(|entries| entries.len() < self.entries.len());
        all.into_iter().map(|entries| Self { entries, ..*self }).collect()
    }
}

/// Each line's frame number, made negative if they count down.
fn frame_numbers(run: &RowRun, cells: &[Cell]) -> Option<Vec<Option<i32>>> {
    let small = |cell: &Cell| -> Vec<i32> {
        let words =
            run.text(cell.row).split(|&byte| !is_in_word(byte) && byte != b'.' && byte != b':');
        let words = words
            .map(|word| word.trim_with(|it| it == '.' || it == ':'))
            .filter(|word| word.len() <= 3);
        words.filter_map(|word| word.to_str().ok()?.parse().ok()).take(LEADING).collect()
    };
    let rows: Vec<Vec<i32>> = cells.iter().map(small).collect();
    let tries = (0..LEADING).flat_map(|place| [(place, 1), (place, -1)]);
    let mut columns = tries.map(|(place, sign)| {
        rows.iter().map(|row| Some(row.get(place)? * sign)).collect::<Vec<_>>()
    });
    columns.find(|column| {
        let steps = column
            .windows(2)
            .filter(|pair| pair[0].is_some_and(|last| pair[1] == Some(last + 1)))
            .count();
        // A counter of all lines, or a clock, does not start at zero or one.
        steps * 2 >= column.len() && column.iter().flatten().any(|number| number.abs() <= 1)
    })
}

/// For each cell, whether its line agrees with the others in all that most of them agree in.
fn typical(run: &RowRun, cells: &[Cell]) -> Vec<bool> {
    let traits = |cell: &Cell| {
        let (text, span) = (run.text(cell.row), &run.number(*cell).span);
        let word_before =
            text[..span.start].rsplit(|&byte| !is_in_word(byte)).find(|word| !word.is_empty());
        let word_before =
            word_before.filter(|word| word.iter().all(u8::is_ascii_alphabetic)).unwrap_or_default();
        let indent = text.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        let opening = text.get(indent).filter(|byte| !is_in_word(**byte) && !b"./".contains(byte));
        // A name may stand before the number, but it is hardly ever the same word in most frames.
        (word_before, opening, indent > 0 && !text[indent].is_ascii_digit())
    };
    let all: Vec<_> = cells.iter().map(traits).collect();
    let is_rare = |count: usize| count * 4 <= all.len();
    let mut counts: HashMap<_, usize> = HashMap::default();
    all.iter().for_each(|own| *counts.entry(own).or_default() += 1);
    let has_usual = counts.values().max().is_some_and(|count| is_rare(all.len() - count));
    all.iter()
        .zip(cells)
        .map(|(own, &cell)| {
            !has_usual || !is_rare(counts[own]) || run.module_of(cell, false).is_some()
        })
        .collect()
}

/// For each number of a list, whether it is an item. One at either end that lies further from its
/// neighbour than the others do is something else, such as the process id in `app[712]: callers: …`.
fn typical_items(run: &RowRun, cells: &[Cell]) -> Vec<bool> {
    let words_between = |pair: &[Cell]| {
        let gap =
            &run.text(pair[0].row)[run.number(pair[0]).span.end..run.number(pair[1]).span.start];
        gap.split(|&byte| !is_in_word(byte) && !b"./-+".contains(&byte))
            .filter(|it| !it.is_empty())
            .count()
    };
    let gaps: Vec<usize> = cells.windows(2).map(words_between).collect();
    let mut typical = vec![true; cells.len()];
    if let [first, inner @ .., last] = &gaps[..]
        && let Some(usual) = inner.iter().max()
    {
        (typical[0], typical[gaps.len()]) = (first <= usual, last <= usual);
    }
    typical
}
