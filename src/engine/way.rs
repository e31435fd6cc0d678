//! The ways in which a producer may have changed its return addresses before it printed them.

use std::fmt;

/// One way to take a producer's addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    /// As their format says.
    Stated,
    /// Each is this much less than the return address.
    Less(u64),
    /// Each is where its call starts.
    CallStart,
    /// As `--pc-type` says.
    Forced,
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stated | Self::Forced => f.write_str("they are stated"),
            Self::Less(taken) => write!(f, "return addresses less {taken}"),
            Self::CallStart => f.write_str("the starts of calls"),
        }
    }
}
