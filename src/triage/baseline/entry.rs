//! One line of a baseline, and the crashes that it stands for.

use std::fmt;

use crate::model::headline::Class;
use crate::symbols::names::normalize::without_receiver;
use crate::triage::crash::Crash;
use crate::triage::signature::file_name;
use crate::triage::stack::StackFrame;
use crate::util::text::{matches_glob, printable};

const SEPARATOR: &str = " | ";
const NONE: &str = "-";
const ANY: &str = "*";
/// Of a longer message, an entry keeps the first words.
const MESSAGE_WORDS: usize = 16;

/// Each field is a glob.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    kind: String,
    function: String,
    file: String,
    /// It also matches a program's name. Without one, any test matches.
    test: Option<String>,
    /// What tells the crash from others in its function. Without one, all of those match.
    detail: Option<String>,
}

/// The values of an entry's fields for one crash, in each way that it can be seen.
pub struct Traits {
    kind: String,
    /// Its test and its program.
    names: Vec<String>,
    /// A data race has two, since either side may be the one that is caught.
    sides: Vec<Side>,
    /// The function and the file as version 1 wrote them, where that differs.
    former: Option<[String; 2]>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Side {
    function: String,
    file: String,
    /// The part of the detail that is the same in every run.
    fixed: String,
    /// The rest, which may have values in it.
    message: String,
}

impl Traits {
    pub fn of(crash: &Crash) -> Self {
        let function = field(crash.guilty_function().unwrap_or(NONE));
        let file = field(&crash.culprit().place.map(file_name).unwrap_or_default());
        let former = if crash.is_of_script() {
            Some([NONE.into(), NONE.into()])
        } else if let Some(caller) = crash.spared_caller() {
            Some(function_and_file(caller))
        } else {
            let without = crash.guilty_function().and_then(without_receiver);
            without.map(|function| [field(&function), file.clone()])
        };
        let mut names: Vec<String> =
            [&crash.test, &crash.program].into_iter().flatten().map(|it| field(it)).collect();
        if names.is_empty() {
            names.push(NONE.into());
        }
        let sides = match crash.rival_culprit() {
            Some(rival) => race_sides([function, file], rival),
            None => {
                let message = escaped(&crash.message);
                vec![Side { function, file, fixed: fixed_detail(crash), message }]
            }
        };
        Self { kind: field(&crash.kind), names, sides, former }
    }
}

fn function_and_file(frame: &StackFrame) -> [String; 2] {
    let file = frame.location.as_ref().map(file_name).unwrap_or_default();
    [field(&frame.normalized_name), field(&file)]
}

fn race_sides(own: [String; 2], rival: &StackFrame) -> Vec<Side> {
    let other = function_and_file(rival);
    let side = |[function, file]: &[String; 2], other: &[String; 2]| Side {
        function: function.clone(),
        file: file.clone(),
        fixed: format!("with {}", other.join(" ")),
        message: String::new(),
    };
    let mut sides = vec![side(&own, &other), side(&other, &own)];
    sides.sort();
    sides
}

fn fixed_detail(crash: &Crash) -> String {
    // Two calls of `unwrap` have one message. A column, unlike a line, outlasts edits elsewhere.
    if crash.class == Class::Panic
        && let Some(column) = crash.headline_column()
    {
        format!("column {column}")
    } else if crash.is_subject_a_test() {
        String::new()
    } else {
        escaped(&crash.subject)
    }
}

impl Side {
    fn detail(&self, message: &str) -> String {
        match (&*self.fixed, message) {
            ("", "") => NONE.into(),
            (only, "") | ("", only) => only.into(),
            (fixed, message) => format!("{fixed}: {message}"),
        }
    }
}

impl Entry {
    /// The entry for just that crash. It has no line and no caller, so it outlasts most edits.
    pub fn of(traits: &Traits, is_race: bool) -> Self {
        let side = &traits.sides[0];
        let is_nowhere = side.function == NONE && side.file == NONE;
        let detail = side.detail(&without_values(&side.message));
        // An entry without a detail also stands for crashes that have one, which a race's must not.
        let (test, detail) = if is_nowhere {
            // With no place, only the test tells the crash from others of its kind.
            (Some(traits.names[0].clone()), Some(detail))
        } else if is_race || detail != NONE {
            (Some(ANY.into()), Some(detail))
        } else {
            (None, None)
        };
        Self {
            kind: traits.kind.clone(),
            function: side.function.clone(),
            file: side.file.clone(),
            test,
            detail,
        }
    }

    /// `has_details` says whether the file's version has the fifth field.
    pub fn read(line: &str, has_details: bool) -> Option<Self> {
        let fields: Vec<String> =
            line.replace('\t', " ").split(SEPARATOR).map(|it| it.trim().to_owned()).collect();
        let ([kind, function, file], optional) = fields.split_first_chunk()?;
        let is_whole = optional.len() <= 1 + usize::from(has_details)
            && fields.iter().all(|it| !it.is_empty() && !it.ends_with(" |"));
        is_whole.then(|| Self {
            kind: kind.clone(),
            function: function.clone(),
            file: file.clone(),
            test: optional.first().cloned(),
            detail: optional.get(1).cloned(),
        })
    }

    pub fn matches(&self, crash: &Traits) -> bool {
        let fits = |glob: &str, text: &str| matches_glob(glob, text.as_bytes());
        let is_at =
            |function: &str, file: &str| fits(&self.function, function) && fits(&self.file, file);
        let is_side = |side: &Side| {
            is_at(&side.function, &side.file)
                && self.detail.as_ref().is_none_or(|glob| fits(glob, &side.detail(&side.message)))
        };
        let is_former =
            |[function, file]: &[String; 2]| self.detail.is_none() && is_at(function, file);
        fits(&self.kind, &crash.kind)
            && self.test.as_ref().is_none_or(|glob| crash.names.iter().any(|name| fits(glob, name)))
            && (crash.sides.iter().any(is_side) || crash.former.iter().any(is_former))
    }
}

/// A glob for `message` that has `*` in place of numbers, paths and quoted texts.
fn without_values(message: &str) -> String {
    let mut words: Vec<&str> = Vec::new();
    let mut is_quoted = false;
    for word in message.split(' ') {
        let has_value = word.contains(|it: char| it.is_ascii_digit() || "\"/\\".contains(it));
        let is_value = is_quoted || has_value || words.len() >= MESSAGE_WORDS;
        is_quoted ^= word.matches('"').count() % 2 == 1;
        if !is_value {
            words.push(word);
        } else if words.last() != Some(&ANY) {
            words.push(ANY);
        }
    }
    words.join(" ")
}

/// Text from a log can neither end its field, start a comment or a CI command, nor widen a glob.
fn escaped(text: &str) -> String {
    text.trim().replace('*', "∗").replace('|', "¦").replace('#', "♯")
}

fn field(text: &str) -> String {
    let text = escaped(text);
    if text.is_empty() {
        NONE.into()
    } else if let Some(rest) = text.strip_prefix("::") {
        format!("∷{rest}")
    } else {
        text
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [&self.kind, &self.function, &self.file].into_iter();
        let fields: Vec<&str> =
            fields.chain(&self.test).chain(&self.detail).map(|it| &**it).collect();
        f.write_str(&printable(fields.join(SEPARATOR).as_bytes()))
    }
}
