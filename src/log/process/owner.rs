//! The one answer to whose line this is.

use super::counting::{self, Numbered};
use super::line::{LogLine, WantedFormats};
use super::readers::{Formats, Readers, Reading};
use super::state::{Process, Standing};
use super::table::Processes;
use super::tags;
use crate::log::parse::Event;
use crate::log::parse::prefix::PrefixKeys;
use crate::model::report::TraceKind;

pub enum Owner {
    /// By its place in the list of processes.
    Known(usize),
    /// No line has had this prefix yet. It comes with its length in the line.
    New(Vec<u8>, usize),
}

pub struct Attribution {
    pub owner: Owner,
    /// A process that has turned out to be the owner, with other text after its prefix.
    pub alias: Option<usize>,
    /// The line is a frame whose prefix ends in a number, and nothing shows yet what that counts.
    pub undecided: Option<Numbered>,
    /// The same, where the number is known to count frames.
    pub counted: Option<Numbered>,
}

impl From<Owner> for Attribution {
    fn from(owner: Owner) -> Self {
        Self { owner, alias: None, undecided: None, counted: None }
    }
}

/// One line, and the processes that may have written it.
pub struct Inquiry<'a, 'f> {
    pub formats: &'a Formats<'f>,
    pub keys: &'a PrefixKeys,
    pub processes: &'a Processes<'f>,
    pub line: LogLine<'a>,
    /// The key of the line's first words. It starts with that of every known prefix that the line has.
    pub key: &'a [u8],
    /// The process with the longest of those.
    pub nearest: usize,
}

impl<'f> Inquiry<'_, 'f> {
    /// Leaves in `reading` what the line means to its owner.
    pub fn owner(&self, candidates: WantedFormats<'_>, reading: &mut Reading<'f>) -> Attribution {
        if let Some(attribution) = self.by_expectation(candidates, reading) {
            return attribution;
        }
        let nearest = &self.processes[self.nearest];
        self.read(&nearest.readers, candidates, reading);
        let is_row = self.line.has_number && reading.is_unsure();
        let only_title = matches!(&reading.events[..], [Event::Heading(it)] if it.is_only_title());
        let length = match reading.start() {
            Some(start) => start,
            None if is_row => tags::end_in_row(self.line.text),
            None if reading.is_noticed() && !only_title => tags::end(self.line.text),
            None => return Owner::Known(self.nearest).into(),
        };
        let key = self.key_of(length);
        let known = self.processes.with_key(&key);

        let numbered = self.numbered(reading, length, &key);
        if let Some(numbered) = &numbered
            && let Some(stem) = self.processes.with_key(&numbered.stem)
            && self.processes[stem].count.as_ref().is_some_and(|last| numbered.goes_on_from(last))
        {
            self.read(&self.processes[stem].readers, candidates, reading);
            return Attribution { counted: Some(numbered.clone()), ..Owner::Known(stem).into() };
        }
        // Tags can only make a prefix longer, since the line does not show where that ends.
        let is_longer = key.len() > nearest.prefix.key().len();
        if known == Some(self.nearest) || (reading.start().is_none() && !is_longer) {
            return Owner::Known(self.nearest).into();
        }
        // A prompt, or another thread's unfinished line, can stand before a frame.
        if known.is_none()
            && is_longer
            && reading.frame().is_some_and(|found| nearest.assembler.expects(found))
            && self.key_of(tags::end(self.line.text)).len() <= nearest.prefix.key().len()
        {
            return Owner::Known(self.nearest).into();
        }

        let fresh = Readers::default();
        self.read(known.map_or(&fresh, |at| &self.processes[at].readers), candidates, reading);
        match known {
            Some(known) => Owner::Known(known).into(),
            None if reading.is_noticed() || is_row => {
                Attribution { undecided: numbered, ..Owner::New(key, length).into() }
            }
            None => {
                reading.clear();
                Owner::Known(self.nearest).into()
            }
        }
    }

    /// A process that is in the midst of a report has the first claim to a line that goes on with it.
    fn by_expectation(
        &self,
        candidates: WantedFormats<'_>,
        reading: &mut Reading<'f>,
    ) -> Option<Attribution> {
        let nearest = self.processes[self.nearest].prefix.key();
        // A frame's own number, as in `  1: main`, can look like the prefix of another process.
        let outer = |&index: &usize| self.processes[index].outer;
        for index in std::iter::successors(outer(&self.nearest), outer) {
            let process = &self.processes[index];
            let prefix = process.prefix.key();
            if process.readers.expects_more() {
                self.read(&process.readers, candidates, reading);
                if reading.start().is_some_and(|start| self.key_of(start) == prefix) {
                    return Some(Owner::Known(index).into());
                }
            }
        }

        // A report's first line can follow unfinished output, or have a logger's prefix that the rest lacks.
        let (alias, process) = self.likeliest_alias()?;
        self.read(&process.readers, candidates, reading);
        let length = reading.start()?;
        let (key, frame) = (self.key_of(length), reading.frame());
        let is_awaited = process.readers.was_awaiting(reading)
            || frame
                .is_some_and(|found| process.assembler.has_headline_of(found.frame_format.format));
        let is_headline =
            |event: &Event| matches!(event, Event::Heading(it) if it.headline.is_some());
        let is_shorter =
            key.len() < process.prefix.key().len() && process.prefix.key().starts_with(&key);
        let known = self.processes.with_key(&key);
        let is_busy = known
            .map(|at| &self.processes[at].assembler)
            .is_some_and(|own| own.is_busy() || frame.is_some_and(|found| own.expects(found)));
        if !is_awaited
            || !is_shorter
            || key.len() < nearest.len()
            || is_busy
            || reading.events.iter().any(is_headline)
        {
            return None;
        }
        let owner = known.map_or(Owner::New(key, length), Owner::Known);
        Some(Attribution { alias: Some(alias), ..owner.into() })
    }

    /// Of the doubtful processes whose prefix goes on from the nearest one's, the one that begins most like the line.
    fn likeliest_alias(&self) -> Option<(usize, &Process<'f>)> {
        let is_possible = |(_, process): &(usize, &Process<'_>)| {
            process.standing == Standing::Doubtful
                && (process.readers.expects_more() || process.assembler.is_busy())
        };
        let likeness = |(_, process): &(usize, &Process<'_>)| {
            let pairs = process.prefix.key().iter().zip(self.key);
            (pairs.take_while(|(one, other)| one == other).count(), process.last_line)
        };
        let under = self.processes.under(self.nearest).map(|index| (index, &self.processes[index]));
        under.filter(is_possible).max_by_key(likeness)
    }

    /// The number that the first `length` bytes end in, if it may count frames.
    fn numbered(&self, reading: &Reading<'_>, length: usize, key: &[u8]) -> Option<Numbered> {
        if reading.events.iter().any(|event| matches!(event, Event::Writer { .. })) {
            return None;
        }
        let frame = match reading.frame() {
            Some(found) if found.number.is_some() || found.kind != TraceKind::Stack => return None,
            Some(found) if !found.frame.doubtful => {
                Some((found.frame_format.format, found.frame.address?))
            }
            _ if self.line.has_number && reading.is_unsure() && reading.start().is_none() => None,
            _ => return None,
        };
        let prefix = &self.line.text[..length];
        let (stem, number) = counting::split(prefix)?;
        let is_padded = counting::is_padded(prefix, &number);
        Some(Numbered {
            stem: self.key_of(stem),
            key: key.into(),
            length,
            number: number.value,
            is_padded,
            frame,
        })
    }

    fn read(
        &self,
        readers: &Readers<'f>,
        candidates: WantedFormats<'_>,
        reading: &mut Reading<'f>,
    ) {
        readers.read(self.formats, self.line.text, candidates, reading);
    }

    fn key_of(&self, length: usize) -> Vec<u8> {
        self.keys.scoped_key(self.line.scope, &self.line.text[..length])
    }
}
