//! Adds to a frame's JSON object the fields that Apple's own tools add.

use bstr::ByteVec;
use serde_json::Value;

use crate::log::parse::{FrameFormat, Inlines, Rewrite};
use crate::model::frame::Offset;
use crate::model::source::SourceFrame;

pub const NAME: &str = "apple_ips";

/// `kept` is the whole object, or its closing brace if it began on an earlier line.
pub static FRAME: FrameFormat = FrameFormat::new(NAME, write).inlines(Inlines::AllAtOnce);

fn write(rewrite: &Rewrite<'_>, out: &mut Vec<u8>) {
    let symbols = &rewrite.answer.symbols;
    let enclosing = symbols.iter().position(|symbol| !symbol.inlined).unwrap_or(0);
    let is_whole = rewrite.kept.starts_with(b"{");
    let is_named = rewrite.frame.is_named();
    // The log's own object stands for the function that holds the address, unless it has begun
    // already and nothing can come before it.
    let own = if is_whole || is_named { enclosing } else { 0 };
    let (inlined, rest) = symbols.split_at(own);
    let Some((symbol, callers)) = rest.split_first() else { return out.push_str(rewrite.kept) };
    let inlined: Vec<String> = inlined.iter().map(|symbol| object(rewrite, symbol)).collect();
    if is_whole {
        for object in &inlined {
            out.push_str(format!("{object},"));
        }
    }
    let members = rewrite.kept.strip_suffix(b"}").unwrap_or_default();
    let (members, blanks) = members.split_at(members.trim_ascii_end().len());
    out.push_str(members);
    out.push_str(fields(rewrite, symbol, !is_named));
    if !is_whole && !inlined.is_empty() {
        out.push_str(format!(r#","inlinedFrames":[{}]"#, inlined.join(",")));
    }
    out.push_str(blanks);
    out.push(b'}');
    for caller in callers {
        out.push_str(format!(",{}", object(rewrite, caller)));
    }
}

fn object(rewrite: &Rewrite<'_>, symbol: &SourceFrame) -> String {
    let offset = match rewrite.frame.offset {
        Some(Offset::FromBase(offset)) => offset,
        _ => 0,
    };
    let index = rewrite.frame.module_index.unwrap_or(0);
    format!(r#"{{"imageOffset":{offset},"imageIndex":{index}{}}}"#, fields(rewrite, symbol, true))
}

/// Each with a comma before it.
fn fields(rewrite: &Rewrite<'_>, symbol: &SourceFrame, with_name: bool) -> String {
    let rewrite = Rewrite { symbol, ..*rewrite };
    let location = rewrite.location();
    let offset = if with_name { rewrite.offset_in_function() } else { None };
    let flag = |is_set: bool| is_set.then_some(Value::Bool(true));
    let fields = [
        ("symbol", with_name.then(|| rewrite.function().into())),
        ("symbolLocation", offset.map(Value::from)),
        ("sourceFile", location.map(|at| at.file.path.as_str().into())),
        ("sourceLine", location.filter(|at| at.line > 0).map(|at| at.line.into())),
        ("inline", flag(symbol.inlined)),
        ("tailCall", flag(symbol.tail_call)),
        ("folded", flag(symbol.folded)),
    ];
    fields.into_iter().filter_map(|(key, value)| Some(format!(r#","{key}":{}"#, value?))).collect()
}
