//! Decides which process wrote each line, and keeps what each process has said apart from the others.
//!
//! A process is known by its *prefix*: the text before its own words, without dates and times.
//! Nothing but a format can tell where those words start, so `owner` tries a line on copies of the
//! `readers` of the likeliest process, and sees which prefix the reading implies. Only then does
//! `router` hand the line to the `state` of the process with that prefix, which is in the `table`.
//! `prefixes` is that table's index. `tags` has the prefixes that are plain without any format, and
//! `counting` tells a process's number from a frame's.

mod counting;
mod line;
mod owner;
mod prefixes;
mod readers;
mod router;
mod state;
mod table;
mod tags;
mod trailing;

pub use self::line::LogLine;
pub use self::readers::Formats;
pub use self::router::Router;
pub use self::state::Closed;
