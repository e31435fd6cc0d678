//! The crashes in a log.

use std::io::{self, Read, Write};

use crate::log::Pace;
use crate::log::filter::Filter;
use crate::model::error::Error;
use crate::model::report::Finding;
use crate::triage::{Blame, Cases, Crash};

impl Filter<'_> {
    /// Blames no frame whose function, source path or module matches `glob`, in which `*` stands for
    /// any text. That changes the signatures of the crashes that had such frames.
    #[must_use]
    pub fn ignore_frames(mut self, glob: &str) -> Self {
        self.ignored_frames.push(glob.into());
        self
    }

    /// The crashes in one whole log, in its order. One that several lines report counts once.
    ///
    /// ```
    /// # use trace_symbolizer::Symbolizer;
    /// let symbolizer = Symbolizer::builder().search_dir("testdata/sanitizers/gcc").build()?;
    /// let log = std::fs::File::open("testdata/sanitizers/gcc/segv.offline.log")?;
    /// let crashes = symbolizer.filter().crashes(log)?;
    /// assert_eq!(crashes[0].kind(), "SEGV");
    /// assert_eq!(crashes[0].blamed_frame().unwrap().function(), Some("poke"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Read`]. Nothing that a log holds is an error.
    pub fn crashes(&self, log: impl Read) -> Result<Vec<Crash>, Error> {
        let mut crashes = Vec::new();
        self.run_with_crashes(log, io::sink(), |crash| crashes.push(crash))?;
        // That a run has no verdict shows only later.
        crashes.sort_by_key(|crash| crash.position);
        Ok(crashes)
    }

    /// Like [`run`](Self::run), and calls `on_crash` with each crash once nothing more can be said
    /// of it. Its memory does not grow with their number.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_with_crashes(
        &self,
        log: impl Read,
        mut output: impl Write,
        on_crash: impl FnMut(Crash),
    ) -> Result<(), Error> {
        self.follow_crashes((log, Pace::Stored), &mut output, on_crash)?;
        output.flush().map_err(Error::Write)
    }

    pub(crate) fn follow_crashes(
        &self,
        (log, pace): (impl Read, Pace),
        output: &mut dyn Write,
        mut on_crash: impl FnMut(Crash),
    ) -> Result<(), Error> {
        let blame = self.blame();
        let mut cases = Cases::new(&blame);
        let outcome = self.observe(log, pace, None, output, &mut |finding: &Finding| {
            cases.see(finding);
            if let Some(oldest) = cases.overdue() {
                cases.close_until(oldest).for_each(&mut on_crash);
            }
        });
        cases.finish();
        cases.close_until(u64::MAX).for_each(on_crash);
        outcome.map(drop)
    }

    pub(crate) fn blame(&self) -> Blame {
        Blame::new(self.modules.get().context.path_map.clone(), self.ignored_frames.clone())
    }
}
