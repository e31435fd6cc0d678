//! Replies as lines of text.

use std::io::{self, Write};

use super::options::{FunctionNames, Options, ReplyStyle};
use super::reply::{PrintedLocation, Reply, ReplyFrame};

const UNKNOWN: &str = "??";

/// As LLVM's tools print, in their own style or in their imitation of GNU's.
pub fn write_llvm(
    address: Option<u64>,
    reply: &Reply,
    options: &Options,
    out: &mut impl Write,
) -> io::Result<()> {
    if options.addresses
        && let Some(address) = address
    {
        write!(out, "{address:#x}{}", if options.pretty { ": " } else { "\n" })?;
    }
    match reply {
        Reply::Code(frames) | Reply::Named(frames) if frames.is_empty() => {
            write_llvm_frame(&ReplyFrame::default(), false, options, out)?;
        }
        Reply::Code(frames) | Reply::Named(frames) => {
            for (depth, frame) in frames.iter().enumerate() {
                let is_caller = depth > 0 && matches!(reply, Reply::Code(_));
                write_llvm_frame(frame, is_caller, options, out)?;
            }
        }
        Reply::Data(variable) => {
            let name = variable.name.as_deref().unwrap_or(UNKNOWN);
            writeln!(out, "{name}\n{} {}", variable.start, variable.size)?;
            match &variable.declared_at {
                Some(location) => writeln!(out, "{}:{}", location.file.path, location.line)?,
                None => writeln!(out, "??:?")?,
            }
        }
        Reply::Locals => writeln!(out, "{UNKNOWN}")?,
    }
    if options.style == ReplyStyle::Llvm { writeln!(out) } else { Ok(()) }
}

fn write_llvm_frame(
    frame: &ReplyFrame,
    is_caller: bool,
    options: &Options,
    out: &mut impl Write,
) -> io::Result<()> {
    if options.functions != FunctionNames::None {
        write_caller_mark(is_caller, options, out)?;
        write_function(frame, options, out)?;
    }
    let place = PrintedLocation::of(frame.location.as_ref(), options.paths);
    let PrintedLocation { path, line, column, discriminator } = place;
    let path = path.unwrap_or(UNKNOWN);
    if options.verbose {
        write_verbose(frame, &place, options, out)
    } else if options.style == ReplyStyle::Gnu {
        write_gnu_line(path, line, discriminator, out)
    } else {
        writeln!(out, "{path}:{line}:{column}")
    }
}

fn write_verbose(
    frame: &ReplyFrame,
    place: &PrintedLocation<'_>,
    options: &Options,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "  Filename: {}", place.path.unwrap_or(UNKNOWN))?;
    if let PrintedLocation { path: Some(path), line: line @ 1.., .. } =
        PrintedLocation::of(frame.declared_at.as_ref(), options.paths)
    {
        writeln!(out, "  Function start filename: {path}\n  Function start line: {line}")?;
    }
    if let Some(start) = frame.start {
        writeln!(out, "  Function start address: {start:#x}")?;
    }
    writeln!(out, "  Line: {}\n  Column: {}", place.line, place.column)?;
    match place.discriminator {
        0 => Ok(()),
        discriminator => writeln!(out, "  Discriminator: {discriminator}"),
    }
}

/// As GNU addr2line prints.
pub fn write_gnu(
    address: u64,
    is_32_bit: bool,
    frames: &[ReplyFrame],
    options: &Options,
    out: &mut impl Write,
) -> io::Result<()> {
    let has_functions = options.functions != FunctionNames::None;
    if options.addresses {
        let digits = if is_32_bit { 8 } else { 16 };
        write!(out, "0x{address:0digits$x}{}", if options.pretty { ": " } else { "\n" })?;
    }
    let Some(innermost) = frames.first() else {
        if has_functions {
            write!(out, "{UNKNOWN}{}", if options.pretty { " " } else { "\n" })?;
        }
        return writeln!(out, "??:0");
    };
    // GNU repeats the instruction's discriminator for the callers.
    let discriminator = innermost.location.as_ref().map_or(0, |location| location.discriminator);
    for (depth, frame) in frames.iter().enumerate() {
        write_caller_mark(depth > 0, options, out)?;
        if has_functions {
            write_function(frame, options, out)?;
        }
        let place = PrintedLocation::of(frame.location.as_ref(), options.paths);
        match (place.path.unwrap_or(UNKNOWN), place.line) {
            (path, 0) => writeln!(out, "{path}:?")?,
            (path, line) => write_gnu_line(path, line, discriminator, out)?,
        }
    }
    Ok(())
}

fn write_caller_mark(is_caller: bool, options: &Options, out: &mut impl Write) -> io::Result<()> {
    if is_caller && options.pretty {
        out.write_all(b" (inlined by) ")?;
    }
    Ok(())
}

fn write_function(frame: &ReplyFrame, options: &Options, out: &mut impl Write) -> io::Result<()> {
    // An empty line would end the reply early.
    let name = frame.function.as_deref().filter(|name| !name.is_empty()).unwrap_or(UNKNOWN);
    write!(out, "{name}{}", if options.pretty { " at " } else { "\n" })
}

fn write_gnu_line(
    path: &str,
    line: u32,
    discriminator: u32,
    out: &mut impl Write,
) -> io::Result<()> {
    match discriminator {
        0 => writeln!(out, "{path}:{line}"),
        _ => writeln!(out, "{path}:{line} (discriminator {discriminator})"),
    }
}
