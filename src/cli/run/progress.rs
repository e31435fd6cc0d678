//! A bar on a terminal, once a run over stored logs has taken a second.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const TEMPLATE: &str = "symbolizing {wide_bar} {bytes}/{total_bytes}, {eta} left";

#[derive(Clone, Default)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new<'a>(is_wanted: bool, logs: impl Iterator<Item = &'a Path>) -> Self {
        if !is_wanted {
            return Self(None);
        }
        let bytes = logs.filter_map(|log| log.metadata().ok()).map(|log| log.len()).sum();
        let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(TEMPLATE).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        Self(Some(bar))
    }

    /// Takes the bar off the terminal while `say` writes there.
    pub fn aside(&self, say: impl FnOnce()) {
        match &self.0 {
            Some(bar) => bar.suspend(say),
            None => say(),
        }
    }

    pub fn following<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Followed(reader, self.clone())
    }
}

struct Followed<R>(R, Progress);

impl<R: Read> Read for Followed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if let Progress(Some(bar)) = &self.1 {
            if bar.is_hidden() && bar.elapsed() > PATIENCE {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc(count as u64);
        }
        Ok(count)
    }
}
