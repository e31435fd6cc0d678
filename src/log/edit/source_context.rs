//! `--source-context`: the source of a trace's first frames, in a block after its last one.
//! Between the frames, it would cut the trace in two for whatever reads the log next.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use md5::{Digest, Md5};

use super::color::{FAINT, FUNCTION, PLACE, RESET};
use crate::log::parse::SOURCE_MARK as MARK;
use crate::model::report::Trace;
use crate::model::source::Location;
use crate::symbols::names::path_map::PathMap;
use crate::symbols::names::runtime;
use crate::util::limits;
use crate::util::parallel::Memo;
use crate::util::text::{may_leave_machine, printable, without_commands};

const FRAMES: usize = 3;
const MOST_LINES_AROUND: u32 = 100;
const FILES_KEPT: usize = 16;

struct SourceText {
    text: Vec<u8>,
    md5: [u8; 16],
}

/// Whether the line after the ending that `following` starts with is part of a block.
pub fn has_block(following: &[u8]) -> bool {
    following.lines().nth(1).is_some_and(|line| line.contains_str(MARK))
}

pub struct SourceContext {
    lines_around: u32,
    /// For the paths in frames that came symbolized. An answer's have been mapped already.
    path_map: PathMap,
    /// Where a file may lie that only the log names, without symbolic links.
    roots: Vec<PathBuf>,
    files: Memo<String, Option<Arc<SourceText>>>,
}

impl SourceContext {
    pub fn new(lines_around: u32, path_map: PathMap, folders: &[PathBuf]) -> Self {
        let lines_around = lines_around.min(MOST_LINES_AROUND);
        let targets = path_map.0.iter().map(|(_, to)| Path::new(to));
        let roots = folders.iter().map(PathBuf::as_path).chain(targets).chain([Path::new(".")]);
        let roots = roots.filter_map(|root| root.canonicalize().ok()).collect();
        Self { lines_around, path_map, roots, files: Memo::with_capacity(FILES_KEPT) }
    }

    /// The block's lines, without prefix or ending.
    pub fn block(&self, trace: &Trace, color: bool) -> Vec<String> {
        let in_app = trace.frames.iter().zip(&trace.answers).flat_map(|(frame, answer)| {
            let logged = frame.logged_symbols().filter(|_| answer.symbols.is_empty());
            let symbols = answer.symbols.iter().map(|symbol| (symbol, false));
            let symbols = symbols.chain(logged.map(|symbol| (symbol, true)));
            symbols.filter(|(symbol, _)| runtime::is_in_app(symbol, answer.in_system))
        });
        let located = in_app.filter_map(|(symbol, is_logged)| {
            let location = symbol.location.clone().filter(|location| location.line > 0)?;
            let location = if is_logged { self.path_map.apply(location) } else { location };
            (self.may_open(&location.file.path)
                && (!is_logged || self.is_in_project(&location.file.path)))
            .then_some((symbol, location))
        });
        let paint = |code: &str, text: &str| {
            if color { format!("{code}{text}{RESET}") } else { text.to_owned() }
        };
        let mut lines = Vec::new();
        for (symbol, location) in located.take(FRAMES) {
            let Some(excerpt) = self.excerpt(&location) else { continue };
            let place = paint(PLACE, &format!("{}:{}", location.file.path, location.line));
            let function = paint(FUNCTION, symbol.function.as_deref().unwrap_or("??"));
            lines.push(format!("{MARK}{function} at {place}"));
            lines.extend(excerpt.into_iter().map(|(number, text)| match number == location.line {
                true => format!("{MARK}>{number:>5}  {text}").trim_end().to_owned(),
                false => paint(FAINT, format!("{MARK} {number:>5}  {text}").trim_end()),
            }));
        }
        lines.iter().map(|line| without_commands(line)).collect()
    }

    /// The numbered lines around `location`, if its file may be read. `is_logged` says that only the log names it.
    pub fn quote(&self, location: &Location, is_logged: bool) -> Option<Vec<(u32, String)>> {
        let path = &location.file.path;
        if !self.may_open(path) || (is_logged && !self.is_in_project(path)) {
            return None;
        }
        self.excerpt(location)
    }

    /// Only `--path-map` can lead to a network share.
    fn may_open(&self, path: &str) -> bool {
        let is_asked_for =
            |to: &str| may_leave_machine(to.as_bytes()) && Path::new(path).starts_with(to);
        !may_leave_machine(path.as_bytes())
            || self.path_map.0.iter().any(|(_, to)| is_asked_for(to))
    }

    /// Whoever writes a log could otherwise have any file of this machine quoted in it.
    fn is_in_project(&self, path: &str) -> bool {
        Path::new(path)
            .canonicalize()
            .is_ok_and(|path| self.roots.iter().any(|root| path.starts_with(root)))
    }

    /// `None` unless the file is there, is the one that was compiled, and has that line.
    fn excerpt(&self, location: &Location) -> Option<Vec<(u32, String)>> {
        let (path, around) = (&location.file.path, self.lines_around);
        let source = self.files.get_or_compute(path, || read(path).map(Arc::new))?;
        if location.file.md5.is_some_and(|compiled| compiled != source.md5) {
            return None;
        }
        let range = location.line.saturating_sub(around)..=location.line.saturating_add(around);
        let lines = (1..=*range.end()).zip(source.text.lines());
        let displayed = |text: &[u8]| {
            let text = text[..text.len().min(limits::REPORTED_BYTES)].replace("\t", "    ");
            printable(&text).into_owned()
        };
        let lines = lines.filter(|(number, _)| range.contains(number));
        let lines: Vec<_> = lines.map(|(number, text)| (number, displayed(text))).collect();
        lines.iter().any(|(number, _)| *number == location.line).then_some(lines)
    }
}

fn read(path: &str) -> Option<SourceText> {
    // Opening a pipe would wait, and what /proc calls a regular file has no length.
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let length =
        Some(metadata.len()).filter(|length| (1..=limits::SOURCE_BYTES).contains(length))?;
    let mut text = Vec::new();
    File::open(path).ok()?.take(length).read_to_end(&mut text).ok()?;
    (!text.contains(&0)).then(|| SourceText { md5: Md5::digest(&text).into(), text })
}
