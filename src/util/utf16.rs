//! Turns a UTF-16 log into UTF-8, and leaves the plain text alone that other tools have added to it.
//!
//! PowerShell starts a log in UTF-16, and a program that appends to it writes single bytes. Almost
//! any two of those are a Chinese character in UTF-16, so a decoder sees nothing wrong. But UTF-16
//! has a zero byte in each line feed, and plain text has none. So each *run* of bytes without a zero
//! is looked at, and is plain if it has lines of its own.

use std::io::{self, ErrorKind, Read};

use bstr::ByteSlice;
use encoding_rs::{Decoder, Encoding, UTF_16LE};

use super::upcoming::Upcoming;

/// How far the text after a run's start is looked at.
const WINDOW_BYTES: usize = 4096;
const READ_BYTES: usize = 64 << 10;
/// Plain text this long in a row is hardly ever Chinese or Japanese.
const SURE_BYTES: usize = 8;

/// The length of the next stretch of the log, by its kind.
enum Stretch {
    Wide(usize),
    Plain(usize),
}

pub struct Utf16Log<R> {
    reader: R,
    decoder: Decoder,
    is_little_endian: bool,
    /// Read, and not yet converted.
    bytes: Vec<u8>,
    text: io::Cursor<Vec<u8>>,
    /// What the reader gave instead of bytes. It is passed on after `text`.
    stop: Option<io::Result<usize>>,
    was_plain: bool,
    /// Some of the log was not UTF-16, or may not have been.
    pub is_mixed: bool,
}

impl<R: Read> Utf16Log<R> {
    /// `reader` starts with the byte order mark.
    pub fn new(reader: R, encoding: &'static Encoding) -> Self {
        Self {
            reader,
            decoder: encoding.new_decoder_with_bom_removal(),
            is_little_endian: encoding == UTF_16LE,
            bytes: Vec::new(),
            text: io::Cursor::default(),
            stop: None,
            was_plain: false,
            is_mixed: false,
        }
    }

    fn fill(&mut self) {
        let held = self.bytes.len();
        self.bytes.resize(held + READ_BYTES, 0);
        let outcome = self.reader.read(&mut self.bytes[held..]);
        self.bytes.truncate(held + outcome.as_ref().unwrap_or(&0));
        let upcoming = match outcome.as_ref().map_err(io::Error::kind) {
            Ok(1..) | Err(ErrorKind::Interrupted) => Upcoming::More,
            Err(ErrorKind::TimedOut | ErrorKind::WouldBlock) => Upcoming::Pause,
            Ok(0) | Err(_) => Upcoming::End,
        };
        self.stop = (upcoming != Upcoming::More).then_some(outcome);

        let (bytes, mut text, mut at) = (std::mem::take(&mut self.bytes), Vec::new(), 0);
        while let Some(stretch) = self.next_stretch(&bytes[at..], upcoming) {
            self.was_plain = matches!(stretch, Stretch::Plain(_));
            let (Stretch::Wide(length) | Stretch::Plain(length)) = stretch;
            let part = &bytes[at..at + length];
            if self.was_plain {
                text.extend_from_slice(part);
            } else {
                self.decode(part, false, &mut text);
            }
            self.is_mixed |= self.was_plain;
            at += length;
        }
        if upcoming == Upcoming::End {
            self.decode(b"", true, &mut text);
            self.decoder = self.decoder.encoding().new_decoder_without_bom_handling();
        }
        (self.bytes, self.text) = (bytes[at..].to_vec(), io::Cursor::new(text));
    }

    fn decode(&mut self, wide: &[u8], is_last: bool, text: &mut Vec<u8>) {
        // Two bytes become at most three, and half a character may be left from the stretch before.
        let start = text.len();
        text.resize(start + 2 * wide.len() + 8, 0);
        let (_, _, length, is_malformed) =
            self.decoder.decode_to_utf8(wide, &mut text[start..], is_last);
        text.truncate(start + length);
        self.is_mixed |= is_malformed;
    }

    /// `None` if more bytes are needed to tell.
    fn next_stretch(&mut self, bytes: &[u8], upcoming: Upcoming) -> Option<Stretch> {
        let units = bytes.as_chunks::<2>().0.iter();
        let is_wide =
            |unit: &&[u8; 2]| unit.contains(&0) || matches!(unit, [0xff, 0xfe] | [0xfe, 0xff]);
        // Most of a log is passed over in blocks, which are tested without a branch.
        let is_latin = |block: &&[u8; 64]| {
            block.as_chunks().0.iter().fold(true, |all, &[one, other]| all & (one.min(other) == 0))
        };
        let blocks = 64 * bytes.as_chunks().0.iter().take_while(is_latin).count();
        let wide = blocks + 2 * units.skip(blocks / 2).take_while(is_wide).count();
        if wide > 0 || bytes.is_empty() {
            return (wide > 0).then_some(Stretch::Wide(wide));
        }
        if bytes.len() == 1 {
            return (upcoming == Upcoming::End).then_some(Stretch::Plain(1));
        }
        let window = &bytes[..bytes.len().min(WINDOW_BYTES)];
        let is_all = upcoming == Upcoming::End || window.len() == WINDOW_BYTES;
        let Some(zero) = window.find_byte(0) else {
            let lines = &window[..window.rfind_byte(b'\n').map_or(0, |last| last + 1)];
            let has_lines = !lines.is_empty() && (self.was_plain || self.is_plain(lines));
            if has_lines && (is_all || upcoming == Upcoming::Pause) {
                return Some(Stretch::Plain(lines.len()));
            }
            return is_all.then(|| self.unfinished_line(window));
        };
        // In little-endian order, a line feed just before the zero is one of UTF-16.
        let run = &window[..zero - usize::from(self.is_little_endian && zero > 0)];
        let mut ends = run.rfind_iter("\n").map(|at| at + 1).peekable();
        let wide = Stretch::Wide((zero & !1).max(2));
        if ends.peek().is_none() {
            return Some(wide);
        }
        // Plain text of an odd length shifts the UTF-16 after it, whose next line feed shows that.
        let line_feed = window.find(if self.is_little_endian { b"\n\0" } else { b"\0\n" });
        if line_feed.is_none() && !is_all && upcoming != Upcoming::Pause {
            return None;
        }
        // In a last line without one, two Latin letters in a row show the same.
        let letters =
            (window.get(zero + 2) == Some(&0)).then(|| zero + usize::from(self.is_little_endian));
        let line_feed = line_feed.or(letters);
        let is_shifted = line_feed.is_some_and(|at| at % 2 == 1);
        let end = ends.find(|end| line_feed.is_none_or(|at| at % 2 == end % 2));
        match end {
            Some(end) if is_shifted || self.was_plain || self.is_plain(&run[..end]) => {
                Some(Stretch::Plain(end))
            }
            _ => Some(wide),
        }
    }

    /// Whether `lines`, whose last byte is that of a line feed, are plain text.
    fn is_plain(&self, lines: &[u8]) -> bool {
        // Where that byte would be a character's upper one, it would take a script of India, in which
        // every other byte is the same. As the lower one, it is in common Chinese characters too.
        let is_upper = lines.len().is_multiple_of(2) == self.is_little_endian;
        let longest = lines.split_str("\n").map(<[u8]>::len).max().unwrap_or(0);
        let is_sure = longest >= SURE_BYTES || (is_upper && longest >= 2 && lines.is_utf8());
        is_sure && (!lines.iter().any(is_odd_control) || (is_upper && lines.is_utf8()))
    }

    /// For a run that neither kind of line feed ends.
    fn unfinished_line(&mut self, run: &[u8]) -> Stretch {
        let is_ascii = run.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\r' | b'\n'));
        // The characters of one alphabet share their upper byte.
        let mut upper = run.iter().skip(self.is_little_endian.into()).step_by(2);
        let is_one_alphabet = upper.next().is_some_and(|first| upper.all(|byte| byte == first));
        let is_sure =
            is_ascii && !is_one_alphabet && (run.len() >= SURE_BYTES || run.ends_with(b"\n"));
        self.is_mixed |= is_ascii;
        if self.was_plain || is_sure || run.len() % 2 == 1 {
            return Stretch::Plain(run.len());
        }
        Stretch::Wide(run.len())
    }
}

/// Text has no control characters but its blanks and line endings, and the start of a colour code.
fn is_odd_control(byte: &u8) -> bool {
    *byte < b' ' && !b"\t\n\r\x1b".contains(byte)
}

impl<R: Read> Read for Utf16Log<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(room)?;
            if count > 0 || room.is_empty() {
                return Ok(count);
            }
            match self.stop.take() {
                Some(stop) => return stop,
                None => self.fill(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::encoding::marked_utf16;

    /// Parts at even places are written in UTF-16. Returns whether the log was taken for mixed.
    #[track_caller]
    fn assert_keeps(parts: &[&str], to_bytes: fn(u16) -> [u8; 2]) -> bool {
        let mut log = to_bytes(0xfeff).to_vec();
        for (part, index) in parts.iter().zip(0..) {
            match index % 2 {
                0 => log.extend(part.encode_utf16().flat_map(to_bytes)),
                _ => log.extend(part.bytes()),
            }
        }
        let verdicts = [log.len(), log.len() / 2, log.len() - 1, 3].map(|cut| {
            let (reader, mut text) = (log[..cut].chain(&log[cut..]), Vec::new());
            let mut reader = Utf16Log::new(reader, marked_utf16(&log).unwrap());
            reader.read_to_end(&mut text).unwrap();
            assert_eq!(text.as_bstr(), parts.concat(), "{:?} cut at {cut}", to_bytes(1));
            reader.is_mixed
        });
        verdicts[0]
    }

    #[test]
    fn utf16_in_any_script_is_not_taken_for_plain_text() {
        let lines = [
            "日本語 🦀",
            "上下一上一",
            "中上下",
            "ਪੰਜਾਬੀ ਬੋਲੀ",
            "“ગુજરાતી”",
            "ऊपर नमस्ते",
            "ошибка",
            "あいうえお",
            "你好",
        ];
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            for line in lines {
                assert!(!assert_keeps(&[&format!("{line}\n{line}\r\n")], to_bytes), "{line}");
                assert_keeps(&[&format!("a\n{line}")], to_bytes);
            }
            assert!(!assert_keeps(&[&("日本語🦀".repeat(READ_BYTES) + "\n")], to_bytes));
        }
    }

    #[test]
    fn any_bytes_come_out_alike_however_they_are_read() {
        let mut random = fastrand::Rng::with_seed(16);
        for round in 0..2000 {
            let mut log = [[0xff, 0xfe], [0xfe, 0xff]][round % 2].to_vec();
            log.extend((0..random.usize(..60)).map(|_| b"\0\n\nabcde\xd8"[random.usize(..9)]));
            let text = |cut| {
                let (reader, mut text) = (log[..cut].chain(&log[cut..]), Vec::new());
                Utf16Log::new(reader, marked_utf16(&log).unwrap()).read_to_end(&mut text).unwrap();
                text
            };
            assert_eq!(text(random.usize(..log.len())), text(0), "{:?}", log.as_bstr());
        }
    }

    #[test]
    fn plain_text_is_kept_wherever_it_was_added() {
        let long = "größer als 上\n".repeat(WINDOW_BYTES);
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            for added in [
                "ok\n",
                "an even line.\n",
                "an odd line.\n",
                "\x1b[1mtwo\r\nlines of it\r\n",
                &long,
            ] {
                for before in ["", "start\r\n", "no ending: "] {
                    assert!(assert_keeps(&[before, added], to_bytes));
                    assert!(assert_keeps(&[before, added, "日本 more\n", added, "end"], to_bytes));
                }
            }
            for added in ["end\n", "odd", "with no ending"] {
                assert!(assert_keeps(&["start\n", added], to_bytes));
            }
        }
    }
}
