//! Microsoft's C++ names, spelled as the others are: `store::Reader::read(int)`.

use msvc_demangler::DemangleFlags;

use crate::util::guard::guarded;
use crate::util::{limits, parallel};

/// Microsoft's compiler and clang put a hash in place of any longer name.
const LONGEST: usize = 4096;
/// The demangler recurses as deep as a name is long, with at most this much stack a byte.
const STACK_PER_BYTE: usize = if cfg!(debug_assertions) { 128 << 10 } else { 8 << 10 };
/// A name up to this long fits on any thread's stack, if the demangler has been optimized.
const SHORT: usize = 200;
/// The most that a name may grow by copying its own parts.
const MOST_COPIED: u64 = 1 << 24;

pub fn demangle(name: &str) -> Option<String> {
    if name.len() > LONGEST || growth(name) > MOST_COPIED {
        return None;
    }
    let spelled = if name.len() <= SHORT && !cfg!(debug_assertions) {
        spell(name)
    } else {
        parallel::on_stack((SHORT + name.len()) * STACK_PER_BYTE, || spell(name))?
    };
    spelled.filter(|spelled| spelled.len() <= limits::NAME_BYTES)
}

/// A bound on how far back references can multiply a name. One is a digit, and it copies a
/// template or a function type that ended before it, with the references inside that.
fn growth(name: &str) -> u64 {
    let (mut total, mut copyable) = (0_u64, 0);
    let mut previous = 0;
    for byte in name.bytes() {
        // In a plain identifier, or after `$` or `?`, a digit is no reference.
        let is_literal = matches!(previous, b'$' | b'?' | b'_' | b'a'..=b'z');
        total =
            total.saturating_add(if byte.is_ascii_digit() && !is_literal { copyable } else { 1 });
        if matches!([previous, byte], [b'@' | b'0'..=b'9', b'@'] | [b'@' | b'X' | b'Z', b'Z']) {
            copyable = total;
        }
        previous = byte;
    }
    total
}

fn spell(name: &str) -> Option<String> {
    let flags = DemangleFlags::NO_ACCESS_SPECIFIERS
        | DemangleFlags::NO_FUNCTION_RETURNS
        | DemangleFlags::NO_MEMBER_TYPE
        | DemangleFlags::NO_MS_KEYWORDS
        | DemangleFlags::NO_CLASS_TYPE
        | DemangleFlags::SPACE_AFTER_COMMA
        | DemangleFlags::HUG_TYPE;
    let spelled = guarded(|| msvc_demangler::demangle(name, flags)).ok()?;
    Some(spelled.trim().replace("(void)", "()"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    #[test]
    fn names_have_no_access_or_calling_convention() {
        for (name, spelled) in [
            ("?read@Reader@store@@QEAAXH@Z", "store::Reader::read(int)"),
            ("?size@List@@QEBA_KXZ", "List::size() const"),
            ("??$load@H@store@@YGXH@Z", "store::load<int>(int)"),
            ("??1List@@UEAA@XZ", "List::~List()"),
            ("?f@@YAXPEBDAEAUPoint@@@Z", "f(char const*, Point&)"),
        ] {
            assert_eq!(demangle(name).as_deref(), Some(spelled));
        }
    }

    #[test]
    fn deep_names_do_not_overflow_the_stack() {
        for part in ["PA", "?$a@V", "P6AX", "?", "Y0A@", "$$Q"] {
            for length in [SHORT - 12, LONGEST - 12, 1 << 20] {
                let name = format!("?f@@YAX{}H@Z", part.repeat(length / part.len()));
                let small = thread::Builder::new().stack_size(512 << 10);
                assert!(small.spawn(move || demangle(&name)).unwrap().join().is_ok());
            }
        }
    }

    #[test]
    fn names_that_multiply_themselves_stay_mangled() {
        let types = (0..9).map(|earlier| format!("P6AX{}@Z", earlier.to_string().repeat(40)));
        assert_eq!(demangle(&format!("?f@@YAXPAH{}@Z", types.collect::<String>())), None);
        let nested = format!("?f@@YAX{}H{}@Z", "V?$a@".repeat(60), "V1@V1@H@0@".repeat(60));
        assert_eq!(demangle(&nested), None);
    }
}
