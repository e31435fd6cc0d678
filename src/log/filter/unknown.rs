//! Holds the lines that no format has read, for as long as they may be a trace in an unknown one.

use std::time::{Duration, Instant};

use bstr::{ByteSlice, ByteVec};

use super::chunk::{LinePosition, Ready, TraceChunk, UnknownLines};
use crate::log::guess::{Guess, Listing, Run, first_unprefixed};
use crate::log::parse::search::Search;
use crate::log::parse::{FrameFormat, FrameMatch, FrameRole, Numbering};
use crate::model::trace::TraceRole;
use crate::util::limits;

/// A trace is printed in one go. A live log that has numbers on every line is not held for longer.
const PATIENCE: Duration = Duration::from_millis(200);

/// ` in FUNCTION FILE:LINE:COLUMN` follows the line, or in a list the number, unless it is there already.
static FRAME: FrameFormat = FrameFormat::new("guessed", |rewrite, out| {
    let mut added = Vec::new();
    rewrite.in_function_at(&mut added);
    out.push_str(rewrite.kept);
    if !rewrite.kept.contains_str(&added) {
        out.push_str(added);
    }
})
.numbering(Numbering::Repeated);

#[derive(Default)]
pub struct Gatherer {
    /// Numbers without `0x` are searched for only if there are binaries to try them on.
    pub wants_unprefixed: bool,
    listing: Listing,
    run: Run,
    positions: Vec<LinePosition>,
    since: Option<Instant>,
}

impl Gatherer {
    pub fn new(wants_unprefixed: bool) -> Self {
        Self { wants_unprefixed, ..Self::default() }
    }

    pub fn first_held(&self) -> Option<u64> {
        self.positions.first().map(|position| position.bytes.start)
    }

    /// Takes a line, or an empty one for a line that a format has read. Says whether it holds it.
    pub fn line(
        &mut self,
        text: &[u8],
        position: &LinePosition,
        scope: impl FnOnce() -> Vec<u8>,
        ready: &mut Vec<Ready>,
    ) -> bool {
        if self.positions.is_empty()
            && !text.holds("0x")
            && !(self.wants_unprefixed && first_unprefixed(text).is_some())
        {
            return false;
        }
        if self.listing.continues_with(text) {
            // The lines that are held are its start.
            self.clear();
            return false;
        }
        let is_row = self.run.push(text, scope);
        self.positions.extend(is_row.then(|| position.clone()));
        if self.run.is_over()
            || self
                .first_held()
                .is_some_and(|first| position.bytes.end - first > limits::HELD_BYTES)
        {
            self.release(ready);
        }
        is_row
    }

    /// Lets go of lines that a live log has had held for too long.
    pub fn hurry(&mut self, ready: &mut Vec<Ready>) {
        if !self.positions.is_empty()
            && self.since.get_or_insert_with(Instant::now).elapsed() > PATIENCE
        {
            self.release(ready);
        }
    }

    pub fn release(&mut self, ready: &mut Vec<Ready>) {
        let columns = self.run.columns();
        if !columns.is_empty() {
            let (run, positions) =
                (std::mem::take(&mut self.run), std::mem::take(&mut self.positions));
            ready.push(Ready::Unknown(Box::new(UnknownLines { run, columns, positions })));
        }
        self.clear();
    }

    fn clear(&mut self) {
        self.run.clear();
        self.positions.clear();
        self.since = None;
    }
}

/// The trace that `guess` has found in `lines`.
pub fn chunk_of(guess: &Guess, lines: &UnknownLines) -> TraceChunk {
    let mut chunk = TraceChunk::new(FrameRole::InTrace, None, TraceRole::Other, Default::default());
    for (frame, &(row, end)) in guess.frames.iter().zip(&guess.places) {
        let text = lines.run.text(row);
        let span = if guess.is_list { end..end } else { end..text.len() };
        let mut found = FrameMatch::new(frame.clone(), &FRAME, 0, span);
        // In a list, what an earlier pass has added is no part of the span.
        found.has_foreign_text = guess.is_list && text[end..].starts_with(b" in ");
        chunk.push(found, lines.positions[row].clone(), guess.is_list);
    }
    chunk.is_guessed = true;
    chunk
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::path::Path;

    use crate::api::Symbolizer;

    /// The innermost line of each address that got one.
    fn lines(
        symbolizer: &Symbolizer,
        log: &[u8],
        knows_formats: bool,
    ) -> BTreeMap<u64, Option<u32>> {
        let (mut filter, mut lines) = (symbolizer.filter().guess(!knows_formats), BTreeMap::new());
        filter.knows_formats = knows_formats;
        let note = |_: &[_], answers: &[crate::Answer]| {
            lines.extend(
                answers.iter().filter_map(|it| Some((it.offset?, it.symbols.first()?.line()))),
            );
        };
        filter.run_with(log, std::io::sink(), note).unwrap();
        lines.retain(|_, line| line.is_some());
        lines
    }

    #[test]
    fn without_their_formats_real_logs_get_the_same_lines_or_none() {
        let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
        let (mut logs, mut read, mut frames, mut same) = (0, 0, 0, 0);
        let folders = ["matrix", "sanitizers", "languages", "producers/logs", "servers/logs"];
        for entry in folders.iter().flat_map(|it| walkdir::WalkDir::new(testdata.join(it))) {
            let path = entry.unwrap().into_path();
            if path.extension().is_none_or(|it| it != "log") {
                continue;
            }
            let folder = path
                .parent()
                .map(|it| if it.ends_with("logs") { it.parent().unwrap() } else { it });
            let symbolizer = Symbolizer::builder().search_dir(folder.unwrap()).build().unwrap();
            // This machine's libraries are left out.
            let log =
                bstr::ByteSlice::replace(&std::fs::read(&path).unwrap()[..], "libc.so", "libx.so");
            let known = lines(&symbolizer, &log, true);
            let guessed = lines(&symbolizer, &log, false);
            for (offset, line) in guessed.iter().filter(|_| !known.is_empty()) {
                // A producer's offset may be the return address, and its other column that less one.
                let is_known =
                    [offset - 1, *offset, offset + 1].iter().any(|it| known.get(it) == Some(line));
                assert!(
                    is_known || known.range(offset - 1..=offset + 1).next().is_none(),
                    "{}: {offset:#x}",
                    path.display()
                );
                same += usize::from(is_known);
            }
            (logs, read) = (
                logs + usize::from(!known.is_empty()),
                read + usize::from(!known.is_empty() && !guessed.is_empty()),
            );
            frames += known.len();
        }
        println!("{read} of {logs} logs, {same} of {frames} addresses");
        assert!(2 * same > frames);
    }
}
