//! Prints the functions at some return addresses in a binary.
//!
//! ```sh
//! cargo run --no-default-features --example lookup -- testdata/matrix/gcc-O2-pie/libwork.so 0x1268
//! ```

use std::env;
use std::error::Error;

use trace_symbolizer::{PcKind, Symbolizer};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let path = arguments.next().ok_or("usage: lookup BINARY ADDRESS...")?;
    let symbolizer = Symbolizer::builder().build()?;
    let binary = symbolizer.open(path)?;
    for text in arguments {
        let address = u64::from_str_radix(text.trim_start_matches("0x"), 16)?;
        let answer = binary.lookup(address, PcKind::Return);
        if let Some(why) = answer.explanation() {
            println!("{text}: {why}");
        }
        for frame in answer.source_frames() {
            let (function, file) = (frame.function().unwrap_or("??"), frame.file().unwrap_or("??"));
            println!("{text}: {function} at {file}:{}", frame.line().unwrap_or(0));
        }
    }
    Ok(())
}
