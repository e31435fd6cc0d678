//! What stays the same when one bug strikes again. Users store signatures, so the text that is
//! hashed here must not change.

use std::fmt;

use md5::{Digest, Md5};

use super::stack::{Stack, StackFrame};
use crate::model::headline::Class;
use crate::model::source::Location;
use crate::symbols::names::normalize::without_receiver;
use crate::util::text::base_name;

const NAMED_FRAMES: usize = 3;
/// Without names, the first frames may all be a handler's or a sanitizer's.
const UNNAMED_FRAMES: usize = 12;
/// A function that is on a stack this often is part of a recursion.
const RECURSION: usize = 3;

/// Identifies a bug across runs, builds and machines. It is displayed as 16 hex digits, as in reports.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Signature([u8; 8]);

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signature({self})")
    }
}

/// What a signature is made of.
pub(super) struct Facts<'a> {
    pub kind: &'a str,
    pub class: Class,
    pub subject: &'a str,
    /// The fault's, and the other side of a data race.
    pub stacks: [Option<&'a Stack>; 2],
    /// The headline's place, if it is to stand for the stacks.
    pub place: Option<&'a Location>,
}

impl Signature {
    pub(super) fn of(facts: &Facts<'_>) -> Self {
        let mut stacks: Vec<String> =
            facts.stacks.iter().flatten().map(|stack| stack_key(stack, facts.class)).collect();
        // Either side of a race may come first.
        stacks.sort();
        if let Some(place) = facts.place {
            stacks = vec![format!("{}:{}", file_name(place), place.column)];
        }
        let text = format!("{}\n{}\n{}", facts.kind, facts.subject, stacks.join("\n"));
        let hash: [u8; 16] = Md5::digest(text).into();
        Self(std::array::from_fn(|index| hash[index]))
    }
}

fn stack_key(stack: &Stack, class: Class) -> String {
    let mut frames = stack.in_app_frames();
    if frames.is_empty() {
        frames.extend(&stack.frames);
    }
    frames.retain(|frame| !frame.is_restored);
    let is_named = frames.first().is_some_and(|frame| frame.is_named);
    let mut keys: Vec<String> = frames.into_iter().map(frame_key).collect();
    // A stack runs out at any point of the cycle, or in any function that the cycle calls.
    if class == Class::StackOverflow {
        let recurs = |key: &&String| keys.iter().filter(|other| other == key).count() >= RECURSION;
        let mut cycle: Vec<String> = keys.iter().filter(recurs).cloned().collect();
        cycle.sort();
        if !cycle.is_empty() {
            keys = cycle;
        }
    }
    keys.dedup();
    keys.truncate(if is_named { NAMED_FRAMES } else { UNNAMED_FRAMES });
    // What is left of a torn stack must not pass for a crash in the caller.
    if stack.lacks_culprit() {
        keys.insert(0, "??".into());
    }
    keys.join("\t")
}

fn frame_key(frame: &StackFrame) -> String {
    let file = frame.location.as_ref().map(file_name);
    let without = without_receiver(&frame.normalized_name);
    format!("{} {}", without.as_ref().unwrap_or(&frame.normalized_name), file.unwrap_or_default())
}

pub fn file_name(location: &Location) -> String {
    String::from_utf8_lossy(base_name(location.file.path.as_bytes())).into_owned()
}
