//! What a caller holds on to: the settings, and every file that has been opened.

use std::marker::PhantomData;
use std::path::Path;
use std::{fmt, io};

use super::binary::Binary;
use crate::engine::{Engine, RawTrace};
use crate::log::filter::Filter;
use crate::model::answer::Answer;
use crate::model::error::Error;
use crate::model::frame::Frame;
use crate::symbols::resolve::{CurrentModules, OpenFailure};

/// Finds binaries and their debug files, and symbolizes addresses, traces and logs with them.
///
/// It opens each file once and keeps what it has parsed, so build one and share it: it is `Send`
/// and `Sync`. Dropping it closes its files. When one of them is rebuilt or replaced, the next
/// trace gets the new file. They are mapped into memory, so none may be truncated during a call, or
/// while a [`Binary`] of it is in use.
#[non_exhaustive]
pub struct Symbolizer {
    pub(crate) modules: CurrentModules,
}

impl Symbolizer {
    /// Opens the binary or debug file at `path`, to look up addresses in it.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if the file is missing or no binary, or if it is a fat binary and
    /// [`Builder::arch`](crate::Builder::arch) does not single out one of its slices.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Binary<'static>, Error> {
        let (path, modules) = (path.as_ref(), self.modules.get());
        match modules.open(path, modules.settings.search.arch) {
            Ok(module) => Ok(Binary { modules, module, lifetime: PhantomData }),
            Err(OpenFailure::Missing) => {
                let source = path.metadata().err().unwrap_or(io::ErrorKind::NotFound.into());
                Err(Error::file(path, source))
            }
            Err(OpenFailure::Refused(why)) => Err(Error::unfit_file(path, &why.message)),
            Err(OpenFailure::NoSlice | OpenFailure::SeveralSlices) => {
                Err(Error::unfit_file(path, "it is a fat binary, and no single slice was chosen"))
            }
        }
    }

    /// One answer for each frame of a stack. The innermost frame comes first.
    ///
    /// Pass the whole stack, since each frame is evidence for the others. From about three return
    /// addresses in a module, its load address can be worked out and a rebuilt file is refused.
    ///
    /// ```
    /// # use trace_symbolizer::{Frame, PcKind, Reason, Symbolizer};
    /// let stack = [0x7fa3e87c6205, 0x7fa3e87c6229, 0x7fa3e87c624b, 0x7fa3e87c6268]
    ///     .map(|at| Frame::new(PcKind::Return).with_module("libwork.so").with_address(at));
    ///
    /// let symbolizer = Symbolizer::builder().search_dir("testdata/matrix/gcc-O2-pie").build()?;
    /// let answers = symbolizer.symbolize_trace(&stack);
    /// assert_eq!(answers[0].source_frames()[0].function(), Some("fail"));
    ///
    /// let symbolizer = Symbolizer::builder().search_dir("testdata/matrix/gcc-O0-pie").build()?;
    /// assert_eq!(symbolizer.symbolize_trace(&stack)[0].reason(), Some(Reason::WrongBuild));
    /// # Ok::<(), trace_symbolizer::Error>(())
    /// ```
    pub fn symbolize_trace(&self, frames: &[Frame]) -> Vec<Answer> {
        Engine::new(self.modules.get())
            .symbolize(&[RawTrace::stack(frames)])
            .pop()
            .unwrap_or_default()
    }

    /// A filter that rewrites the frames in logs.
    pub fn filter(&self) -> Filter<'_> {
        Filter::new(&self.modules)
    }
}

impl fmt::Debug for Symbolizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Symbolizer").finish_non_exhaustive()
    }
}
