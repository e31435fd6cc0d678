//! Core dumps and minidumps.

use std::path::Path;

use super::symbolizer::Symbolizer;
use crate::dump::{self, DumpFile};
use crate::model::error::Error;

impl Symbolizer {
    /// Unwinds every thread of a core dump or a minidump, which may be compressed, and returns
    /// the stacks as a log. A [`Filter`](crate::Filter) symbolizes that log and finds its crash.
    ///
    /// ```no_run
    /// # use trace_symbolizer::Symbolizer;
    /// let symbolizer = Symbolizer::builder().search_dir("build").build()?;
    /// let log = symbolizer.unwind_dump("core.zst")?;
    /// symbolizer.filter().run(log.as_bytes(), std::io::stdout())?;
    /// let crashes = symbolizer.filter().crashes(log.as_bytes())?;
    /// # Ok::<(), trace_symbolizer::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::File`] if the file cannot be read, is no dump of x86-64 or AArch64, or is so
    /// damaged that it has no thread.
    pub fn unwind_dump(&self, path: impl AsRef<Path>) -> Result<String, Error> {
        let (path, modules) = (path.as_ref(), self.modules.get());
        DumpFile::open(path)
            .and_then(|file| dump::stacks(file, &path.display().to_string(), &modules))
            .map_err(|error| Error::file(path, error))
    }
}
