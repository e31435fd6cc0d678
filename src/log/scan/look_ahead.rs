//! The labels of the records after one, which show which of its fields tell processes apart.

use std::sync::Arc;

use bstr::ByteSlice;

use crate::log::envelope::{Document, Label, LogUnit, Piece};
use crate::log::parse::prefix::PrefixKeys;
use crate::util::upcoming::Upcoming;

/// So many of the next records in the same line are looked at.
const NEXT_RECORDS: usize = 256;

/// `siblings` are the next pieces of the record's line, and `text` is what follows that line.
pub fn next_labels(
    siblings: &[Arc<Piece>],
    text: &[u8],
    document: Document,
    keys: &PrefixKeys,
) -> Vec<Arc<[Label]>> {
    let records = siblings.iter().filter(|it| it.lists > 0).take(NEXT_RECORDS);
    records.map(|it| Arc::clone(&it.labels)).chain(labels_in(text, document, keys)).collect()
}

/// The labels of each whole unit in `text`.
fn labels_in(text: &[u8], mut document: Document, keys: &PrefixKeys) -> Vec<Arc<[Label]>> {
    let (mut text, mut labels) = (text, Vec::new());
    while let Some(line) = text.find_byte(b'\n').map(|at| at + 1) {
        let unit = document.unit(text, line, Upcoming::More);
        if matches!(unit, LogUnit::Incomplete | LogUnit::Opaque { .. }) {
            break;
        }
        let (whole, rest) = text.split_at(unit.length().unwrap_or(line));
        let raw = unit.split_ending(whole).0;
        let pieces = document.unwrap_unit(&unit, (raw, true), keys, &mut |_, _| false);
        labels.push(pieces.and_then(|it| Some(Arc::clone(&it.last()?.labels))).unwrap_or_default());
        text = rest;
    }
    labels
}
