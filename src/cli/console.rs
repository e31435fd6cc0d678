//! Standard output, which on Windows may be a console that takes only text.

use std::io::{self, IsTerminal, Write};

pub fn standard_output() -> Box<dyn Write> {
    #[cfg(windows)]
    if io::stdout().is_terminal() {
        return Box::new(Console(encoding_rs::UTF_8.new_decoder_without_bom_handling()));
    }
    Box::new(io::stdout().lock())
}

/// Whether standard output is a terminal that obeys colour codes. A Windows console is asked to.
pub fn shows_color() -> bool {
    #[cfg(windows)]
    if let Ok(mut console) = winapi_util::console::Console::stdout() {
        return console.set_virtual_terminal_processing(true).is_ok();
    }
    io::stdout().is_terminal()
}

/// Shows bytes that are not UTF-8 as U+FFFD, where writing them would be an error.
#[cfg(windows)]
struct Console(encoding_rs::Decoder);

#[cfg(windows)]
impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.0.max_utf8_buffer_length(bytes.len()).unwrap_or(bytes.len());
        let mut text = String::with_capacity(room);
        let (_, taken, _) = self.0.decode_to_string(bytes, &mut text, false);
        io::stdout().write_all(text.as_bytes()).map(|()| taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
