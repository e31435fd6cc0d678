//! What one frame says about a file.

use crate::symbols::image::call::Call;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    /// It follows this call, which ends at this address.
    For(Call, u64),
    Abstains,
    Trampoline,
    /// It follows no call, but what comes before it may be a signal trampoline.
    Excused,
    /// It follows no call, at an end of the trace, where unwinders and handlers leave such frames.
    /// Or it is exact, and lies inside an instruction.
    Stray,
    Against,
    /// It follows no call in the file, but the code may have been rewritten while it ran.
    Patched,
    /// The file has no code, and lists no call there. Its compiler leaves some calls out.
    Unlisted,
}

impl Vote {
    pub fn return_address(self) -> Option<u64> {
        if let Self::For(_, end) = self { Some(end) } else { None }
    }
}
