//! Replies in LLVM's JSON style, whose keys are in alphabetical order.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::files::TargetError;
use super::options::Options;
use super::reply::{PrintedLocation, Reply, ReplyFrame};
use super::request::Request;
use super::target::RequestTarget;
use crate::cli::config::Query;

pub fn object(request: &Request, reply: Result<&Reply, &TargetError>, options: &Options) -> Value {
    let name = request.target.as_ref().map(RequestTarget::name).unwrap_or_default();
    let mut object = json!({ "ModuleName": name });
    match &request.query {
        Some(Query::Address(address)) => object["Address"] = hex(*address).into(),
        Some(Query::Symbol { name, .. }) => object["SymName"] = name.to_string().into(),
        None => {}
    }
    let list = |frames: &[ReplyFrame]| frames.iter().map(|each| frame(each, options)).collect();
    let (key, value) = match reply {
        Err(error) => ("Error", json!({ "Message": error.to_string() })),
        Ok(Reply::Code(frames)) if frames.is_empty() => ("Symbol", list(&[ReplyFrame::default()])),
        Ok(Reply::Code(frames)) => ("Symbol", list(frames)),
        Ok(Reply::Named(frames)) => ("Loc", list(frames)),
        Ok(Reply::Data(data)) => {
            let name = data.name.as_deref().unwrap_or_default();
            ("Data", json!({ "Name": name, "Size": hex(data.size), "Start": hex(data.start) }))
        }
        Ok(Reply::Locals) => ("Frame", json!([])),
    };
    object[key] = value;
    object.sort_all_objects();
    object
}

fn frame(frame: &ReplyFrame, options: &Options) -> Value {
    let place = PrintedLocation::of(frame.location.as_ref(), options.paths);
    let declared_at = PrintedLocation::of(frame.declared_at.as_ref(), options.paths);
    json!({
        "Column": place.column,
        "Discriminator": place.discriminator,
        "FileName": place.path.unwrap_or_default(),
        "FunctionName": frame.function.as_deref().unwrap_or_default(),
        "Line": place.line,
        "StartAddress": frame.start.map(hex).unwrap_or_default(),
        "StartFileName": declared_at.path.unwrap_or_default(),
        "StartLine": declared_at.line,
    })
}

fn hex(number: u64) -> String {
    format!("{number:#x}")
}

pub fn write(value: &Value, options: &Options, out: &mut impl Write) -> io::Result<()> {
    if options.pretty { writeln!(out, "{value:#}") } else { writeln!(out, "{value}") }
}
