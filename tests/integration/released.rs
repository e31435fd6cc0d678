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

/// A signature hashes demangled names, so a new release of the demangler could change it. These are
/// the signatures that version 0.2.0 gives for names that g++ has mangled.
#[test]
fn a_signature_does_not_change_with_the_demangler() {
    for (name, signature) in [
        ("_ZN5store12_GLOBAL__N_16hiddenEPFviE", "f72b4c92a647a7d2"),
        ("_ZN5store4RingISt6vectorIiSaIiEELi4EE4foldIiEEDTplfp_Li1EET_", "eefcc8e38c847196"),
        ("_ZN5store4RingISt6vectorIiSaIiEELi4EE4pushERKS3_", "5e1bde4b0b858c8e"),
        ("_ZN5store4RingISt6vectorIiSaIiEELi4EEC1Ev", "2db7cd0bb251a5d5"),
        ("_ZN5store4RingISt6vectorIiSaIiEELi4EED1Ev", "feee6c1d4d0ea539"),
        ("_ZN5store4RingISt6vectorIiSaIiEELi4EEixEm", "45c25579fbbfb04b"),
        ("_ZN5store4eachEv", "b2e0da55e4ee22b4"),
        ("_ZN5store4nameB5cxx11Ei", "88410b08e74dd748"),
        ("_ZNK5store4RingISt6vectorIiSaIiEELi4EEcvbEv", "5ed7ee687267b683"),
        ("_ZNK5store4RingISt6vectorIiSaIiEELi4EEltERKS4_", "9fdee176081321f8"),
        ("_ZZN5store4eachEvEN5Local2goEv", "ddedc132dbdf288c"),
        ("_ZZN5store4eachEvENKUlT_E_clIiEEDaS0_", "42358a95dc79f872"),
        ("_ZZN5store4eachEvENKUliE0_clEi", "42358a95dc79f872"),
        ("_ZThn8_N5store1C1bEv", "ff15f44f36961e03"),
    ] {
        let log = format!(
            "Caught signal 11\n/ci/libstore.so({name}+0x9) [0x7f0000001209]\n/ci/app(main+0x9) [0x550000001109]\n"
        );
        assert_eq!(
            symbolize(["--format", "json"], log).json()[0]["crash"]["signature"],
            signature,
            "{name}"
        );
    }
}

/// Their stacks have frames of a handler that has no symbols, or an exact address below the first.
#[test]
fn signatures_stay_where_the_blame_was_right() {
    for (folder, log, signature) in [
        ("producers", "glog-pie", "0d75a15eec343a81"),
        ("windows", "wine-iree", "169e686b33cd5dec"),
    ] {
        let traces =
            symbolize([folder, &format!("{folder}/logs/{log}.log"), "--format", "json"], "").json();
        assert_eq!(traces[0]["crash"]["signature"], signature, "{log}");
    }
}
