//! Text in HTML.

use std::fmt::{self, Display};

use crate::util::text::without_commands;

/// Text that stays text, in an element and in a quoted attribute.
pub(super) struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = without_commands(self.0).replace('&', "&amp;").replace('<', "&lt;");
        f.write_str(&text.replace('>', "&gt;").replace('"', "&quot;"))
    }
}
