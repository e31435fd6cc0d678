//! The traces of Dart and Flutter programs that were built without their names.
//!
//! ```text
//! build_id: 'b18515455371156cdd4abba622285965'
//!     #00 abs 00007ff9c8d48777 virt 0000000000070777 _kDartIsolateSnapshotInstructions+0x358b7
//! ```

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, LogFormat, Numbering, appended};
use crate::model::distance;
use crate::model::frame::{BuildId, Frame, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::model::headline::{Headline, Reporter};

use crate::util::text::printable;

const NAME: &str = "dart";
static FRAME: FrameFormat = FrameFormat::appending(NAME).numbering(Numbering::Zeros);

const UNHANDLED: &str = "Unhandled exception:";
const FLUTTER: &str = "[ERROR:flutter/";
const FLUTTER_UNHANDLED: &str = "] Unhandled Exception: ";
const BUILD_ID: &str = "build_id: '";
/// The part of a program that is not deferred.
const ROOT_UNIT: u64 = 1;
/// The ids of so many loading units are kept.
const UNITS: usize = 64;
/// The trace names no file, and this name stands for any file of Dart's symbols.
const MODULE: &[u8] = b"app.symbols";

#[derive(Clone, Default)]
pub struct Dart {
    /// Other programs print those words too, so it is a crash only once such a trace follows.
    suspected: Option<Headline>,
    /// By loading unit.
    ids: Vec<(u64, BuildId)>,
}

impl LogFormat for Dart {
    fn literals(&self) -> Vec<&'static str> {
        vec![UNHANDLED, FLUTTER_UNHANDLED, BUILD_ID, "#… abs … _kDart…+0x"]
    }

    fn expects_more(&self) -> bool {
        self.suspected.is_some() || !self.ids.is_empty()
    }

    fn patience(&self) -> u64 {
        distance::CLOSE
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let crash = || Headline::new("uncaught-exception", Reporter::Runtime);
        if let Some(found) = self.frame(line) {
            if let Some(crash) = self.suspected.take() {
                events.push(Heading::crash(NAME, crash, found.start).into());
            }
            events.push(found.into());
        } else if let Some((start, unit, id)) = build_id(line) {
            // Each trace lists its units anew, from the root on.
            self.ids.retain(|(earlier, _)| *earlier != unit && unit != ROOT_UNIT);
            if self.ids.len() < UNITS {
                self.ids.push((unit, id));
            }
            events.push(Event::note_at(start));
        } else if let Some(prefix) = line.strip_suffix(UNHANDLED.as_bytes()) {
            *self = Self {
                suspected: Some(Headline { text: UNHANDLED.into(), ..crash() }),
                ids: Vec::new(),
            };
            events.push(Event::note_at(prefix.len()));
        } else if let Some((start, message)) =
            line.position_of(FLUTTER).zip(Cursor::after(line, FLUTTER_UNHANDLED))
        {
            *self = Self::default();
            events.push(Heading::crash(NAME, crash().saying(message.rest()), start).into());
        } else if let Some(suspected) = self.suspected.as_mut().filter(|it| it.message.is_empty()) {
            let prefix = line.rfind_byteset("]|>").map_or(0, |at| at + 1);
            suspected.message = printable(line[prefix..].trim_ascii()).into_owned();
        }
    }
}

impl Dart {
    fn frame(&self, line: &[u8]) -> Option<FrameMatch> {
        Cursor::at_each_number(line).find_map(|(start, number, mut cursor)| {
            cursor.expect("abs ")?;
            let address = cursor.hex()?;
            let unit = if cursor.eat(" unit ") { cursor.decimal()? } else { ROOT_UNIT };
            let own = if cursor.eat(" virt ") { Some(cursor.hex()?) } else { None };
            cursor.expect(" ")?;
            if !cursor.sees("_kDart") {
                return None;
            }
            let (symbol, distance) = split_number(cursor.word(), "+0x", 16)?;
            // A deferred unit has a file of its own, which only its id can find.
            let id = self.ids.iter().find(|(own, _)| *own == unit).map(|(_, id)| id.clone());
            let is_named = id.is_some() || unit != ROOT_UNIT;
            let module = is_named.then(|| ModuleRef { build_id: id, ..ModuleRef::new(MODULE) });
            let mut frame = Frame { module, ..Frame::new(PcKind::Adjusted) };
            match own {
                Some(own) => {
                    frame.address = Some(address);
                    frame.offset = Some(Offset::Address(own));
                }
                // On Apple's systems the program is laid out otherwise than its file of symbols.
                None => frame.nearest = Some(SymbolOffset::new(symbol, distance).into()),
            }
            Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
        })
    }
}

/// `build_id: 'HEX'`, or `loading_unit: 2, build_id: 'HEX', …`
fn build_id(line: &[u8]) -> Option<(usize, u64, BuildId)> {
    let mut cursor = Cursor::after(line, BUILD_ID)?;
    let (start, unit) = match line.around("loading_unit: ") {
        Some((prefix, rest)) => (prefix.len(), Cursor::new(rest, 0).decimal()?),
        None => (cursor.at - BUILD_ID.len(), ROOT_UNIT),
    };
    Some((start, unit, BuildId::from_hex(cursor.until("'")?)?))
}
