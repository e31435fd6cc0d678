//! Lookups in cubins, and compute-sanitizer's frames on the host. No GPU is needed, so its logs are written.

use super::{assert_crash, assert_refused};
use crate::support::{assert_resolves, expected_places, places_in_text, read, symbolize};

#[test]
fn a_cubin_answers_by_kernel_and_offset() {
    for (cubin, offset) in [("cuda/debug.cubin", "0x100"), ("cuda/lines.cubin", "0x20")] {
        for kernel in ["fill", "scale"] {
            let output = symbolize([cubin, &format!("{kernel}+{offset}")], "");
            assert_eq!(
                places_in_text("cuda", output.text()),
                expected_places("cuda", kernel),
                "{cubin}"
            );
            assert!(output.text().contains(&format!(": {kernel} ")), "{}", output.text());
        }
        assert_eq!(symbolize([cubin, "fill+0x208"], "").text(), "fill+0x208: ??\n");
    }
}

#[test]
fn a_bare_address_in_a_cubin_is_refused() {
    for cubin in ["cuda/debug.cubin", "cuda/lines.cubin"] {
        let output = symbolize([cubin, "0x20"], "");
        assert_eq!(output.text(), "0x20: ??\n");
        assert!(output.stderr.contains("KERNEL+OFFSET"), "{}", output.stderr);
    }
}

#[test]
fn host_frames_resolve_in_each_releases_layout() {
    for name in ["cuda-memcheck", "compute-sanitizer-11", "compute-sanitizer-12"] {
        let log = read(&format!("walkers/logs/written-{name}.log"));
        assert_resolves("walkers", &["walkers/crash"], &log, "check<middle outer main");
        assert_crash("walkers", &["walkers/crash"], &log, ("invalid-device-access", "check"));
        assert_refused("walkers", &["walkers/rebuilt/crash"], &log, "the build that ran");
    }
}
