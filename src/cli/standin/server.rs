//! The request loop: one reply for each line, and none held back while waiting for the next.

use std::io::{self, BufRead, ErrorKind, Write};
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::HashMap;
use serde_json::Value;

use super::files::{Files, Opened};
use super::options::{Options, ReplyStyle};
use super::reply::Reply;
use super::request::{Kind, Request};
use super::tool::Tool;
use super::{json, text};
use crate::model::config::Query;
use crate::model::error::Error;
use crate::model::message::Messages;
use crate::util::limits;

/// Requests that are prepared together.
const BATCH: usize = 1 << 15;

pub struct Server<'a> {
    options: &'a Options,
    files: Files,
    messages: Messages,
}

/// A request, with its file if it has one and asks something.
type Pending = (Request, Option<Opened>);

impl<'a> Server<'a> {
    pub fn new(options: &'a Options, messages: Messages) -> Result<Self, Error> {
        Ok(Self { options, files: Files::new(options, messages.clone())?, messages })
    }

    /// Answers the operands, or else `input`. `Ok(false)` if the flags name a useless file.
    pub fn serve(&self, input: impl BufRead, mut out: impl Write) -> Result<bool, Error> {
        let is_usable = self.check_target();
        if self.options.operands.is_empty() {
            self.answer_lines(input, &mut out)?;
        } else {
            self.answer_operands(is_usable, &mut out).map_err(failed_output)?;
        }
        Ok(is_usable)
    }

    fn check_target(&self) -> bool {
        let Some(target) = &self.options.target else { return true };
        let problem = match (self.files.open(target), &self.options.section) {
            (Err(problem), _) => problem,
            (Ok(binary), Some(name))
                if binary.section_table.sections.iter().all(|s| s.name != *name) =>
            {
                format!("cannot find section {name}")
            }
            _ => return true,
        };
        self.complain(&target.name(), &problem);
        false
    }

    fn answer_operands(&self, is_usable: bool, out: &mut impl Write) -> io::Result<()> {
        let options = self.options;
        let requests = options.operands.iter().map(|operand| self.read(operand.as_encoded_bytes()));
        let requests: Vec<Request> = requests.collect();
        match (options.style, is_usable) {
            (ReplyStyle::Json, true) => {
                let objects = self.prepare(requests).into_iter().map(|each| self.object(&each));
                json::write(&objects.collect(), options, out)?;
            }
            (ReplyStyle::Json, false) => {
                let (target, query) = (options.target.clone(), Some(Query::Address(0)));
                self.answer(vec![Request { target, query, ..Request::default() }], out)?;
            }
            (_, true) => self.answer(requests, out)?,
            (_, false) => {}
        }
        out.flush()
    }

    fn answer_lines(&self, mut input: impl BufRead, out: &mut impl Write) -> Result<(), Error> {
        // Of a line that is too long, one byte more than the limit is kept.
        let mut line = Vec::new();
        loop {
            let waiting = match input.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                waiting => waiting.map_err(|error| Error::reading("standard input", error))?,
            };
            let is_at_end = waiting.is_empty();
            let (mut requests, mut taken) = (Vec::new(), 0);
            for piece in waiting.lines_with_terminator().take(BATCH) {
                taken += piece.len();
                line.extend(piece.iter().take(limits::LINE_BYTES + 1 - line.len()));
                if piece.ends_with(b"\n") {
                    requests.push(self.read(&line));
                    line.clear();
                }
            }
            input.consume(taken);
            if is_at_end && !line.is_empty() {
                requests.push(self.read(&line));
            }
            self.answer(requests, out).and_then(|()| out.flush()).map_err(failed_output)?;
            if is_at_end {
                return Ok(());
            }
        }
    }

    fn read(&self, line: &[u8]) -> Request {
        let is_overlong = line.len() > limits::LINE_BYTES;
        let line = line.trim_end_with(|character| matches!(character, '\r' | '\n'));
        let request =
            if is_overlong { Request::overlong() } else { Request::parse(line, self.options) };
        if let Some(complaint) = request.complaint {
            self.complain(&line[..line.len().min(200)].to_str_lossy(), complaint);
        }
        request
    }

    /// Opens the requests' files, and loads what their addresses will need.
    fn prepare(&self, requests: Vec<Request>) -> Vec<Pending> {
        let mut wanted = HashMap::<_, (_, Vec<u64>)>::default();
        let open = |request: Request| {
            let target = request.target.as_ref().filter(|_| request.query.is_some());
            let opened = target.map(|target| self.files.open(target));
            if let (Some(Ok(binary)), Some(Query::Address(address)), Kind::Code) =
                (&opened, &request.query, request.kind)
            {
                let entry = wanted.entry(Arc::as_ptr(binary));
                entry.or_insert_with(|| (Arc::clone(binary), Vec::new())).1.push(*address);
            }
            (request, opened)
        };
        let pending = requests.into_iter().map(open).collect();
        for (binary, addresses) in wanted.into_values() {
            binary.prepare(addresses.into_iter(), self.options);
        }
        pending
    }

    fn answer(&self, requests: Vec<Request>, out: &mut impl Write) -> io::Result<()> {
        self.prepare(requests).iter().try_for_each(|pending| match self.options.style {
            ReplyStyle::Json => json::write(&self.object(pending), self.options, out),
            _ if self.options.tool == Tool::GnuAddr2line => self.write_gnu(pending, out),
            _ => self.write_llvm(pending, out),
        })
    }

    fn reply(&self, (request, opened): &Pending) -> Reply {
        match (opened, &request.query) {
            (Some(Ok(binary)), Some(query)) => binary.answer(request.kind, query, self.options),
            _ => Reply::unknown(request.kind),
        }
    }

    fn object(&self, pending: &Pending) -> Value {
        match pending {
            (request, Some(Err(problem))) => json::object(request, Err(problem), self.options),
            (request, _) => json::object(request, Ok(&self.reply(pending)), self.options),
        }
    }

    fn write_llvm(&self, pending: &Pending, out: &mut impl Write) -> io::Result<()> {
        let (request, opened) = pending;
        // The file that the flags name has had its message.
        if let (Some(Err(problem)), Some(target), None) =
            (opened, &request.target, &self.options.target)
        {
            self.complain(&target.name(), problem);
        }
        let address = request.query.as_ref().and_then(address_in);
        text::write_llvm(address, &self.reply(pending), self.options, out)
    }

    fn write_gnu(&self, pending: &Pending, out: &mut impl Write) -> io::Result<()> {
        let binary = self.options.target.as_ref().and_then(|target| self.files.open(target).ok());
        let address = pending.0.query.as_ref().and_then(|query| match (&binary, query) {
            (Some(binary), Query::Address(_)) => binary.gnu_address(query),
            (Some(binary), _) => {
                binary.gnu_address(query).map(|own| binary.as_the_file_counts(own))
            }
            (None, _) => address_in(query),
        });
        let is_32_bit = binary.is_some_and(|binary| binary.section_table.is_32_bit);
        let frames =
            if let Reply::Code(frames) = self.reply(pending) { frames } else { Vec::new() };
        text::write_gnu(address.unwrap_or(0), is_32_bit, &frames, self.options, out)
    }

    fn complain(&self, subject: &str, problem: &str) {
        self.messages
            .about(self.options.tool.name(), format_args!("error: '{subject}': {problem}"));
    }
}

fn address_in(query: &Query) -> Option<u64> {
    match *query {
        Query::Address(address) => Some(address),
        Query::Symbol { .. } => None,
    }
}

fn failed_output(error: io::Error) -> Error {
    Error::writing("the output", &error)
}
