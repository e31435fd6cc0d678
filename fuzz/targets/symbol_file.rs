#![no_main]

// Only its seeds differ from those of `binary`, among which these small files would get few turns.
libfuzzer_sys::fuzz_target!(|data: &[u8]| trace_symbolizer::fuzzing::binary(data));
