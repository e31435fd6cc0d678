//! `symbolize BINARY ADDRESS…`

use std::io::{self, Write};

use crate::engine::{Answerer, Engine, Placement, RawTrace};
use crate::filter::{color, rewrite, source_context};
use crate::formats::ONE_SHOT;
use crate::model::answer::Answer;
use crate::model::config::{Config, OutputFormat, Query};
use crate::model::frame::{Frame, Offset, PcKind, SymbolOffset};
use crate::model::process::Process;
use crate::model::trace::{Trace, TraceRole};
use crate::parse::Rewrite;
use crate::report::json;
use crate::resolve::{Modules, lookup_address};
use crate::util::text::printable;

/// The frame that an address stands for: the file's own, unless a load address was given.
pub fn frame_for(symbolizer: &Modules, address: u64) -> Frame {
    let settings = &symbolizer.settings;
    let mut frame = Frame { address: Some(address), ..Frame::default() };
    if settings.load_addresses.is_empty() && settings.maps.mapping_of(&frame).is_none() {
        frame.offset = Some(Offset::Address(address));
    }
    frame
}

/// The frame for a line that is only an address, if that lies in the code of the one binary given.
pub fn frame_for_line(symbolizer: &Modules, address: u64) -> Option<Frame> {
    let modules = &symbolizer.operands().modules;
    let first =
        modules.first().filter(|first| modules.iter().all(|module| module.path == first.path))?;
    let base = symbolizer.settings.load_addresses.last().map(|given| given.address);
    let own = base.map_or(address, |base| {
        address.wrapping_sub(base).wrapping_add(first.image.layout.extent.start)
    });
    let pc = symbolizer.settings.pc_type.kind_at(0).unwrap_or_default();
    let is_code = modules
        .iter()
        .any(|module| module.image.code.contains(lookup_address(own, pc, module.image.arch)));
    is_code.then(|| frame_for(symbolizer, address))
}

/// Whether every query got an answer.
pub fn answer(
    symbolizer: &Modules,
    config: &Config,
    queries: &[Query],
    out: &mut dyn Write,
) -> io::Result<bool> {
    let frame = |query: &Query| match query {
        Query::Address(address) => frame_for(symbolizer, *address),
        Query::Symbol { name, offset } => {
            Frame { symbol: Some(SymbolOffset::new(name, *offset)), ..Frame::default() }
        }
    };
    let frames: Vec<Frame> = queries.iter().map(frame).collect();
    let (mut placer, process) = (Engine::new(symbolizer), Process::default());
    let place =
        |frames| placer.place(&RawTrace { frames, depth: 0, process: &process, independent: true });
    let placements: Vec<Placement> = frames.chunks(1).flat_map(place).collect();
    Answerer::prepare(frames.iter().zip(&placements));
    let answers = Answerer::new(&symbolizer.settings).answers(&frames, &placements, true);
    let mut lines = Vec::new();
    for (index, query) in queries.iter().enumerate() {
        let (label, answer) = (label(query), &answers[index]);
        write_lines(&label, &frames[index], answer, config, &mut lines);
        if let Some(around) = config.style.source_context {
            let trace = trace(&frames[index..=index], &answers[index..=index]);
            for line in source_context::block(&trace, around, &config.style) {
                writeln!(lines, "{line}")?;
            }
        }
        if let Some(advice) = answer
            .unresolved
            .as_ref()
            .map(|unresolved| unresolved.advice.to_string())
            .or_else(|| hint(&placements[index]))
        {
            symbolizer.settings.messages.about(&label, advice);
        }
    }
    if config.format == OutputFormat::Json {
        json::Record::new(&trace(&frames, &answers))?.write(None, None, out)?;
    } else {
        out.write_all(&lines)?;
    }
    Ok(answers.iter().all(|answer| !answer.symbols.is_empty()))
}

fn trace<'a>(frames: &'a [Frame], answers: &'a [Answer]) -> Trace<'a> {
    Trace {
        format: ONE_SHOT.format,
        line: 0,
        crash: None,
        role: TraceRole::Other,
        continues_after: 0,
        is_aside: false,
        frames,
        answers,
    }
}

fn label(query: &Query) -> String {
    match query {
        Query::Address(address) => format!("{address:#x}"),
        Query::Symbol { name, offset } => format!("{}+{offset:#x}", printable(name)),
    }
}

fn write_lines(label: &str, frame: &Frame, answer: &Answer, config: &Config, out: &mut Vec<u8>) {
    for symbol in answer.symbols.iter() {
        out.extend_from_slice(label.as_bytes());
        let start = out.len();
        rewrite::write_symbol(
            &ONE_SHOT,
            &Rewrite { kept: b"", frame, answer, symbol },
            &config.style,
            out,
        );
        if config.style.color {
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
fn hint(placement: &Placement) -> Option<String> {
    let place = placement.place().filter(|place| place.pc == PcKind::Exact)?;
    let module = &place.module;
    module.call_ending_at(place.lookup_address())?;
    let call = module.lookup(lookup_address(place.offset, PcKind::Return, module.image.arch));
    let lines = |frames: &[crate::model::source::SourceFrame]| -> Vec<_> {
        frames
            .iter()
            .map(|frame| {
                (frame.function.clone(), frame.location.as_ref().map(|at| (at.line, at.column)))
            })
            .collect()
    };
    let differs = !call.frames.is_empty()
        && lines(&call.frames) != lines(&module.lookup(place.lookup_address()).frames);
    differs.then(|| {
        "hint: this follows a call; if it is a return address, pass -r for the line of the call"
            .into()
    })
}
