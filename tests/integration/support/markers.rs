//! Compares lines in the output with the `@name` markers in a fixture's sources.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use super::{symbolize, symbolize_json, testdata};

const SOURCES: [&str; 17] = [
    "go", "c", "h", "cpp", "rs", "f90", "S", "java", "js", "py", "jl", "d", "pas", "adb", "cs",
    "dart", "cu",
];

/// Each marker of the folder, with its place as `FILE:LINE`.
fn markers(folder: &str) -> HashMap<String, String> {
    let marker = Regex::new(r"(?://|!|/\*|#|--) @(\w+)").unwrap();
    let mut places = HashMap::new();
    let files = walkdir::WalkDir::new(testdata(folder)).into_iter().map(Result::unwrap);
    let files = files.map(walkdir::DirEntry::into_path);
    for path in files.filter(|path| is_source(path) && path.is_file()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            let names = marker.captures_iter(line).map(|found| found[1].to_owned());
            places.extend(names.map(|marker| (marker, format!("{name}:{number}"))));
        }
    }
    places
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| SOURCES.iter().any(|source| extension == *source))
}

/// The places of `chain`'s markers. `a<b` says that a is inlined into b, and `[a]` that a
/// left the stack by a tail call. The places carry the same signs.
pub fn expected_places(folder: &str, chain: &str) -> Vec<String> {
    let markers = markers(folder);
    let steps = Regex::new(r"(\[?)(\w+)(<?)").unwrap();
    let place = |step: regex::Captures<'_>| {
        let place = markers.get(&step[2]).unwrap_or_else(|| panic!("no marker @{}", &step[2]));
        format!("{}{place}{}", &step[1], &step[3])
    };
    steps.captures_iter(chain).map(place).collect()
}

/// Whether `place` is in one of the files that have markers, and not in a system library.
fn is_marked_file(place: &str, markers: &HashMap<String, String>) -> bool {
    let file = |place: &str| place.split(':').next().unwrap().to_owned();
    markers.values().any(|marked| file(marked) == file(place))
}

/// The places in the folder's own sources, as `expected_places` writes them.
pub fn places_in_json(folder: &str, traces: &[Value]) -> Vec<String> {
    let markers = markers(folder);
    let frames = traces.iter().flat_map(|trace| trace["frames"].as_array().unwrap());
    let symbols = frames.flat_map(|frame| frame["symbols"].as_array().unwrap());
    let place = |symbol: &Value| {
        let file = symbol["file"].as_str()?.rsplit(['/', '\\']).next()?;
        let place = format!("{file}:{}", symbol["line"].as_u64()?);
        let sign = |flag: &str, sign| if symbol[flag] == true { sign } else { "" };
        is_marked_file(&place, &markers)
            .then(|| format!("{}{place}{}", sign("tail_call", "["), sign("inlined", "<")))
    };
    symbols.filter_map(place).collect()
}

/// Each `FILE:LINE` in the folder's own sources that `text` shows.
pub fn places_in_text(folder: &str, text: &str) -> Vec<String> {
    let markers = markers(folder);
    let places = Regex::new(r"[\w.-]+\.\w+(:| @ )\d+").unwrap();
    let places = places.find_iter(text).map(|place| place.as_str().replace(" @ ", ":"));
    places.filter(|place| is_marked_file(place, &markers)).collect()
}

/// Asserts that `log` resolves to exactly `chain`, as JSON and as text, and that a second pass
/// changes nothing. `folder` holds the sources. Returns the text.
#[track_caller]
pub fn assert_resolves(folder: &str, arguments: &[&str], log: &str, chain: &str) -> String {
    let expected = expected_places(folder, chain);
    let json = symbolize_json(arguments, log);
    assert_eq!(places_in_json(folder, &json.json()), expected, "{arguments:?}: {}", json.stderr);

    let output = symbolize(arguments, log);
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    // The text has more places than the frames: those of headlines, summaries and the like.
    let mut shown = places_in_text(folder, output.text()).into_iter();
    for place in expected.iter().map(|place| place.trim_matches(['[', '<'])) {
        assert!(shown.any(|shown| shown == place), "{place} is missing:\n{}", output.text());
    }
    assert_eq!(symbolize(arguments, output.text()).text(), output.text(), "the second pass");
    output.text().to_owned()
}
