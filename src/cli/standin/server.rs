//! The request loop: one reply for each line, and none held back while waiting for the next.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, BufRead, ErrorKind, Write};
use std::sync::Arc;

use bstr::ByteSlice;
use serde_json::Value;

use super::files::{OpenedTarget, ServedFiles, TargetError};
use super::options::{Options, ReplyStyle};
use super::reply::Reply;
use super::request::Request;
use super::tool::Tool;
use super::{json, text};
use crate::api::Symbolizer;
use crate::cli::config::Query;
use crate::cli::failure::Failure;
use crate::cli::messages::Messages;
use crate::engine::{Engine, RawTrace};
use crate::model::frame::Frame;
use crate::symbols::resolve::CurrentModules;
use crate::util::limits;

/// Requests that go to the engine together.
const BATCH: usize = 1 << 15;

pub struct Server<'a> {
    options: &'a Options,
    modules: &'a CurrentModules,
    files: RefCell<ServedFiles>,
    messages: Messages,
}

struct Exchange<'a> {
    request: &'a Request,
    /// Why the request's file could not be opened.
    problem: Option<&'a TargetError>,
    reply: Reply,
}

impl<'a> Server<'a> {
    pub fn new(symbolizer: &'a Symbolizer, options: &'a Options, messages: Messages) -> Self {
        let modules = &symbolizer.modules;
        Self {
            options,
            modules,
            files: ServedFiles::new(modules.get(), options.default_arch).into(),
            messages,
        }
    }

    /// Answers the operands, or else `input`. `Ok(false)` if the flags name a useless file.
    pub fn serve(&self, input: impl BufRead, mut out: impl Write) -> Result<bool, Failure> {
        let is_usable = self.check_target();
        if self.options.operands.is_empty() {
            self.answer_lines(input, &mut out)?;
        } else {
            self.answer_operands(is_usable, &mut out).map_err(Failure::writing_output)?;
        }
        Ok(is_usable)
    }

    fn check_target(&self) -> bool {
        let Some(target) = &self.options.target else { return true };
        let problem = match (self.files.borrow().open(target), &self.options.section) {
            (Err(problem), _) => problem.to_string(),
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
                let mut objects = Vec::new();
                self.exchange(&requests, |exchange| {
                    objects.push(self.object(exchange));
                    Ok(())
                })?;
                json::write(&objects.into(), options, out)?;
            }
            (ReplyStyle::Json, false) => {
                let (target, query) = (options.target.clone(), Some(Query::Address(0)));
                self.answer(&[Request { target, query, ..Request::default() }], out)?;
            }
            (_, true) => self.answer(&requests, out)?,
            (_, false) => {}
        }
        out.flush()
    }

    fn answer_lines(&self, mut input: impl BufRead, out: &mut impl Write) -> Result<(), Failure> {
        // Of a line that is too long, one byte more than the limit is kept.
        let mut line = Vec::new();
        loop {
            let waiting = match input.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                waiting => waiting.map_err(|error| Failure::reading("standard input", error))?,
            };
            let is_at_end = waiting.is_empty();
            let mut requests = Vec::new();
            let mut taken = 0;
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
            self.answer(&requests, out)
                .and_then(|()| out.flush())
                .map_err(Failure::writing_output)?;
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

    /// Opens the requests' files, asks the engine about them all, and hands on each reply.
    fn exchange(
        &self,
        requests: &[Request],
        mut visit: impl FnMut(&Exchange<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let modules = self.modules.get();
        if !Arc::ptr_eq(&modules, &self.files.borrow().modules) {
            self.files.replace(ServedFiles::new(Arc::clone(&modules), self.options.default_arch));
        }
        let ask = |request: &Request| -> (Option<OpenedTarget>, Vec<Frame>) {
            let (Some(target), Some(query)) = (&request.target, &request.query) else {
                return (None, Vec::new());
            };
            let opened = self.files.borrow().open(target);
            let frames = match &opened {
                Ok(binary) => binary.frames_for(request.kind, query, self.options),
                Err(_) => Vec::new(),
            };
            (Some(opened), frames)
        };
        let asked: Vec<_> = requests.iter().map(ask).collect();
        let traces = asked.iter().map(|(opened, frames)| match opened {
            Some(Ok(binary)) => RawTrace::in_module(&binary.module, frames),
            _ => RawTrace::default(),
        });
        let traces: Vec<_> = traces.collect();
        let engine = Engine::new(modules);
        for ((request, (opened, _)), answers) in
            requests.iter().zip(&asked).zip(engine.symbolize(&traces))
        {
            let reply = match (opened, &request.query) {
                (Some(Ok(binary)), Some(query)) => {
                    binary.reply(request.kind, query, &answers, self.options)
                }
                _ => Reply::unknown(request.kind),
            };
            let problem = opened.as_ref().and_then(|opened| opened.as_ref().err());
            visit(&Exchange { request, problem, reply })?;
        }
        Ok(())
    }

    fn answer(&self, requests: &[Request], out: &mut impl Write) -> io::Result<()> {
        self.exchange(requests, |exchange| match self.options.style {
            ReplyStyle::Json => json::write(&self.object(exchange), self.options, out),
            _ if self.options.tool == Tool::GnuAddr2line => self.write_gnu(exchange, out),
            _ => self.write_llvm(exchange, out),
        })
    }

    fn object(&self, Exchange { request, problem, reply }: &Exchange<'_>) -> Value {
        json::object(request, problem.map_or(Ok(reply), Err), self.options)
    }

    fn write_llvm(&self, exchange: &Exchange<'_>, out: &mut impl Write) -> io::Result<()> {
        let Exchange { request, problem, reply } = exchange;
        // The file that the flags name has had its message.
        if self.options.target.is_none()
            && let (Some(problem), Some(target)) = (problem, &request.target)
        {
            self.complain(&target.name(), problem);
        }
        text::write_llvm(request.query.as_ref().and_then(address_in), reply, self.options, out)
    }

    fn write_gnu(&self, exchange: &Exchange<'_>, out: &mut impl Write) -> io::Result<()> {
        let binary =
            self.options.target.as_ref().and_then(|target| self.files.borrow().open(target).ok());
        let address = exchange.request.query.as_ref().and_then(|query| match (&binary, query) {
            (Some(binary), Query::Address(_)) => binary.gnu_address(query),
            (Some(binary), _) => {
                binary.gnu_address(query).map(|own| binary.as_the_file_counts(own))
            }
            (None, _) => address_in(query),
        });
        let is_32_bit = binary.is_some_and(|binary| binary.section_table.is_32_bit);
        let frames = if let Reply::Code(frames) = &exchange.reply { &frames[..] } else { &[] };
        text::write_gnu(address.unwrap_or(0), is_32_bit, frames, self.options, out)
    }

    fn complain(&self, subject: &str, problem: impl Display) {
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
