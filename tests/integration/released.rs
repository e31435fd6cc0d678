//! Programs that read the reports of version 0.1.0 can read today's.

use serde_json::Value;

use crate::support::{read, symbolize};

/// Text for people, and the version itself.
const MAY_CHANGE: [&str; 4] = ["text", "markdown", "version", "semanticVersion"];

#[track_caller]
fn assert_keeps(released: &Value, current: Option<&Value>, path: &str) {
    let current = current.unwrap_or_else(|| panic!("{path} is gone"));
    match (released, current) {
        (Value::Object(fields), _) => {
            for (name, value) in fields {
                let is_free = MAY_CHANGE.contains(&&**name) && current[name].is_string();
                if !is_free {
                    assert_keeps(value, current.get(name), &format!("{path}.{name}"));
                }
            }
        }
        (Value::Array(items), Value::Array(others)) => {
            assert_eq!(items.len(), others.len(), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_keeps(item, others.get(index), &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(released, current, "{path}"),
    }
}

#[test]
fn json_and_sarif_keep_their_released_fields_and_the_signature_its_value() {
    let log = read("released/uaf.txt");
    let values = |text: &str| -> Value {
        serde_json::Deserializer::from_str(text).into_iter::<Value>().map(Result::unwrap).collect()
    };
    for format in ["json", "sarif"] {
        let released = read(&format!("released/uaf.{format}"));
        assert!(released.contains("signature"));
        let current = symbolize(["--format", format, "sanitizers/clang"], &log);
        assert_keeps(&values(&released), Some(&values(current.text())), format);
    }
}
