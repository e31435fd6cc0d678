//! Arguments that come from the environment or from an `@FILE`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};

use bstr::ByteSlice;

use super::tool::Tool;
use crate::util::limits;

/// Why an `@FILE` that exists gives no arguments.
#[derive(Debug, thiserror::Error)]
pub enum ArgumentFileError {
    #[error("cannot read {}: {error}", argument.display())]
    Unreadable { argument: OsString, error: io::Error },
    #[error("cannot read {}: it is too large", argument.display())]
    TooLarge { argument: OsString },
}

/// The words of the tool's variable, then `arguments` with each `@FILE` replaced by its words.
pub fn expanded(tool: Tool, arguments: &[OsString]) -> Result<Vec<OsString>, ArgumentFileError> {
    let preset = match tool {
        Tool::LlvmSymbolizer => std::env::var_os("LLVM_SYMBOLIZER_OPTS"),
        Tool::LlvmAddr2line => std::env::var_os("LLVM_ADDR2LINE_OPTS"),
        Tool::GnuAddr2line => None,
    };
    let mut all = words(preset.unwrap_or_default().as_encoded_bytes());
    for argument in arguments {
        let path = argument.as_encoded_bytes().strip_prefix(b"@").map(ByteSlice::to_path_lossy);
        // Both tools take the argument as it stands if it names no file.
        let Some(Ok(file)) = path.map(File::open) else {
            all.push(argument.clone());
            continue;
        };
        let mut text = Vec::new();
        let argument = argument.clone();
        match file.take(limits::HELD_BYTES + 1).read_to_end(&mut text) {
            Err(error) => return Err(ArgumentFileError::Unreadable { argument, error }),
            Ok(size) if size as u64 > limits::HELD_BYTES => {
                return Err(ArgumentFileError::TooLarge { argument });
            }
            Ok(_) => all.extend(words(&text)),
        }
    }
    Ok(all)
}

/// Splits at white space outside quotes. A backslash escapes, except where it separates folders.
fn words(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if !cfg!(windows) => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.iter().chain(&word).map(|word| word.to_os_str_lossy().into_owned()).collect()
}
