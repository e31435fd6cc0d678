//! One line of a caller's input, as each tool reads it.

use bstr::ByteSlice;

use super::options::Options;
use super::target::RequestTarget;
use super::tool::Tool;
use crate::cli::config::Query;
use crate::model::frame::BuildId;
use crate::util::number::{hex, parse, without_0x};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum RequestKind {
    #[default]
    Code,
    Data,
    Frame,
}

/// What is wrong with a line, in LLVM's words where it has any.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum RequestError {
    #[error("past the limit on line length (1 MiB)")]
    LineTooLong,
    #[error("duplicate input file specification prefix")]
    SecondPrefix,
    #[error("input file has already been specified")]
    SecondFile,
    #[error("no input filename has been specified")]
    NoFile,
    #[error("wrong format of build-id")]
    WrongBuildId,
    #[error("no module offset has been specified")]
    NoOffset,
    #[error("expected a number as module offset")]
    WrongOffset,
}

#[derive(Default)]
pub struct Request {
    pub kind: RequestKind,
    pub target: Option<RequestTarget>,
    /// `None` if the line asks nothing. It is still answered, as an unknown address is.
    pub query: Option<Query>,
    pub complaint: Option<RequestError>,
}

impl Request {
    pub fn parse(line: &[u8], options: &Options) -> Self {
        let mut request = Self::default();
        if options.tool == Tool::GnuAddr2line {
            request.target.clone_from(&options.target);
            request.query = gnu_query(line);
        } else if !line.is_empty() {
            match request.read_llvm(line, options) {
                Ok(query) => request.query = Some(query),
                Err(complaint) => {
                    request.kind = RequestKind::Code;
                    request.complaint = Some(complaint);
                }
            }
        }
        request
    }

    pub fn overlong() -> Self {
        Self { complaint: Some(RequestError::LineTooLong), ..Self::default() }
    }

    /// `[CODE|DATA|FRAME] [[FILE:|BUILDID:]NAME] ADDRESS`
    fn read_llvm(&mut self, line: &[u8], options: &Options) -> Result<Query, RequestError> {
        let kinds = [
            ("CODE ", RequestKind::Code),
            ("DATA ", RequestKind::Data),
            ("FRAME ", RequestKind::Frame),
        ];
        let (kind, rest) = prefix(line, kinds).unwrap_or((RequestKind::Code, line));
        self.kind = kind;
        self.target.clone_from(&options.target);

        let marks = [("FILE:", false), ("BUILDID:", true)];
        let marked = prefix(skip_spaces(rest), marks);
        let (is_build_id, mut rest) = marked.unwrap_or((false, rest));
        if marked.is_some() && prefix(skip_spaces(rest), marks).is_some() {
            return Err(RequestError::SecondPrefix);
        } else if marked.is_some() && options.target.is_some() {
            return Err(RequestError::SecondFile);
        }
        if self.target.is_none() {
            let name;
            (name, rest) = word(rest).ok_or(RequestError::NoFile)?;
            self.target = Some(if is_build_id {
                RequestTarget::BuildId(BuildId::from_hex(name).ok_or(RequestError::WrongBuildId)?)
            } else {
                RequestTarget::Path(name.into())
            });
        }

        let text = skip_spaces(rest).split_str(" ").next().filter(|text| !text.is_empty());
        let text = text.ok_or(RequestError::NoOffset)?;
        let address = match options.tool {
            Tool::LlvmSymbolizer => c_number(text),
            _ => hex(text),
        };
        match address {
            Some(address) => Ok(Query::Address(address)),
            None if text[0].is_ascii_digit() => Err(RequestError::WrongOffset),
            None => Ok(symbol(text)),
        }
    }
}

/// Hex digits, whatever follows them, or `SYMBOL[+OFFSET]`.
fn gnu_query(line: &[u8]) -> Option<Query> {
    let line = line.trim_ascii();
    let text = line.split(u8::is_ascii_whitespace).next()?;
    let first = *text.first()?;
    if !first.is_ascii_digit() && (line.contains(&b'+') || !text.iter().all(u8::is_ascii_hexdigit))
    {
        // perf ends each request with a comma, which is no reason to index the symbols.
        return (first != b',').then(|| symbol(&line.replace(" ", "")));
    }
    let text = without_0x(text).unwrap_or(text);
    let digits = text.split(|byte| !byte.is_ascii_hexdigit()).next().filter(|d| !d.is_empty())?;
    Some(Query::Address(parse(digits, 16).unwrap_or(u64::MAX)))
}

/// `SYMBOL[+OFFSET]`
fn symbol(text: &[u8]) -> Query {
    if let Some((name, offset)) = text.rsplit_once_str("+")
        && !name.is_empty()
        && let Some(offset) = c_number(offset)
    {
        return Query::Symbol { name: name.into(), offset };
    }
    Query::Symbol { name: text.into(), offset: 0 }
}

fn prefix<T>(
    text: &[u8],
    meanings: impl IntoIterator<Item = (&'static str, T)>,
) -> Option<(T, &[u8])> {
    meanings
        .into_iter()
        .find_map(|(word, value)| Some((value, text.strip_prefix(word.as_bytes())?)))
}

/// A tab is part of a name.
fn skip_spaces(text: &[u8]) -> &[u8] {
    &text[text.find_not_byteset(" ").unwrap_or(text.len())..]
}

/// The first word, which quotes may enclose, and what follows it.
fn word(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (word, rest) = match skip_spaces(text) {
        [quote @ (b'"' | b'\''), rest @ ..] => rest.split_once_str(&[*quote])?,
        text => text.split_once_str(" ").unwrap_or((text, b"")),
    };
    (!word.is_empty()).then_some((word, rest))
}

/// Decimal, unless its prefix says otherwise.
pub fn c_number(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => parse(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => parse(digits, 2),
        [b'0', b'o', digits @ ..] | digits @ [b'0', ..] => parse(digits, 8),
        digits => parse(digits, 10),
    }
}
