//! `symbolize BINARY ADDRESS…`

use std::io::{self, Write};
use std::slice;

use super::session::Session;
use crate::cli::config::{OutputFormat, Query};
use crate::cli::messages::advice;
use crate::engine::{Engine, RawTrace, query};
use crate::log::edit::color;
use crate::log::edit::rewrite::{Style, write_symbol};
use crate::log::formats::ONE_SHOT;
use crate::log::parse::Rewrite;
use crate::model::answer::Answer;
use crate::model::frame::{Frame, PcKind, SymbolOffset};
use crate::model::report::Trace;
use crate::model::source::SourceFrame;
use crate::triage::output::json;
use crate::util::text::printable;

const HINT: &str =
    "hint: this follows a call; if it is a return address, pass -r for the line of the call";

/// Whether every query got an answer.
pub fn answer(session: &Session<'_>, queries: &[Query], out: &mut dyn Write) -> io::Result<bool> {
    let (config, style) = (session.config, &session.filter.style);
    let frame = |query: &Query| match query {
        Query::Address(address) => query::frame_for(&session.modules, *address),
        Query::Symbol { name, offset } => {
            Frame { symbol: Some(SymbolOffset::new(name, *offset).into()), ..Frame::default() }
        }
    };
    let frames: Vec<Frame> = queries.iter().map(frame).collect();
    let traces: Vec<_> = frames.iter().map(RawTrace::single).collect();
    let engine = Engine::new(session.modules.clone());
    let answers: Vec<Answer> = engine.symbolize(&traces).into_iter().flatten().collect();
    let mut lines = Vec::new();
    for ((query, frame), answer) in queries.iter().zip(&frames).zip(&answers) {
        let label = label(query);
        write_lines(&label, frame, answer, style, &mut lines);
        if let Some(context) = &style.source_context {
            let trace = trace(slice::from_ref(frame), slice::from_ref(answer));
            context
                .block(&trace, style.color)
                .iter()
                .try_for_each(|line| writeln!(lines, "{line}"))?;
        }
        if let Some(unresolved) = &answer.unresolved {
            config.messages.about(&label, advice(unresolved));
        } else if differs_as_return_address(&engine, frame, answer) {
            config.messages.about(&label, HINT);
        }
    }
    if config.format == OutputFormat::Json {
        json::JsonTrace::new(&trace(&frames, &answers), 0)?.write(None, None, out)?;
    } else {
        out.write_all(&lines)?;
    }
    Ok(answers.iter().all(|answer| !answer.symbols.is_empty()))
}

fn trace(frames: &[Frame], answers: &[Answer]) -> Trace {
    Trace {
        format: ONE_SHOT.format,
        frames: frames.into(),
        answers: answers.into(),
        ..Trace::default()
    }
}

fn label(query: &Query) -> String {
    match query {
        Query::Address(address) => format!("{address:#x}"),
        Query::Symbol { name, offset } => format!("{}+{offset:#x}", printable(name)),
    }
}

fn write_lines(label: &str, frame: &Frame, answer: &Answer, style: &Style, out: &mut Vec<u8>) {
    for symbol in answer.symbols.iter() {
        out.extend_from_slice(label.as_bytes());
        let start = out.len();
        write_symbol(&ONE_SHOT, &Rewrite { kept: b"", frame, answer, symbol }, style, out);
        if style.color {
            let plain = out.split_off(start);
            out.extend(color::paint(&plain, symbol, answer.in_system));
        }
        out.push(b'\n');
    }
    if answer.symbols.is_empty() {
        out.extend_from_slice(format!("{label}: ??\n").as_bytes());
    }
}

/// An address copied from a backtrace is a return address, and its own line is the next one.
fn differs_as_return_address(engine: &Engine, frame: &Frame, answer: &Answer) -> bool {
    let lines = |answer: &Answer| -> Vec<_> {
        let line = |at: &SourceFrame| (at.function.clone(), at.line(), at.column());
        answer.symbols.iter().map(line).collect()
    };
    answer.follows_call && {
        let frame = Frame { pc: PcKind::Return, ..frame.clone() };
        let trace = [RawTrace::single(&frame)];
        let mut calls = engine.symbolize(&trace).into_iter().flatten();
        calls.any(|call| !call.symbols.is_empty() && lines(&call) != lines(answer))
    }
}
