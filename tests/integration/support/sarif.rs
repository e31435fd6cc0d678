//! The crashes in a SARIF report, as plain values.

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub count: u64,
    pub kind: String,
    /// `FILE:LINE`, without folders.
    pub place: String,
    pub signature: String,
    pub tests: Vec<String>,
    /// `baselineState`
    pub state: Option<String>,
}

/// The crashes that the program finds in `log`, given `arguments`.
pub fn entries(arguments: &[&str], log: &str) -> Vec<Entry> {
    entries_in(super::symbolize([arguments, &["--format", "sarif"]].concat(), log).text())
}

/// `COUNT KIND` for each of them.
pub fn counts(log: &str) -> Vec<String> {
    entries(&[], log).iter().map(|entry| format!("{} {}", entry.count, entry.kind)).collect()
}

pub fn entries_in(sarif: &str) -> Vec<Entry> {
    let sarif: Value = serde_json::from_str(sarif).unwrap();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let entry = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let file = place["artifactLocation"]["uri"].as_str().unwrap().rsplit('/').next().unwrap();
        let tests = result["properties"]["tests"].as_array().into_iter().flatten();
        Entry {
            count: result["occurrenceCount"].as_u64().unwrap(),
            kind: text(&result["ruleId"]).unwrap(),
            place: format!("{file}:{}", place["region"]["startLine"]),
            signature: text(&result["fingerprints"]["signature/v1"]).unwrap(),
            tests: tests.filter_map(text).collect(),
            state: text(&result["baselineState"]),
        }
    };
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    results.filter(|result| result["baselineState"] != "absent").map(entry).collect()
}
