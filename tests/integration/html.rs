//! `--format html`, as text and in a browser.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{self, expected_places, path_in, read, symbolize, testdata, tool};

/// A page of three nights. The use after free is known, and the fault starts in the last night.
fn nights(folder: &tempfile::TempDir) -> String {
    let hostile = "app: a.c:3: pay: Assertion `</script><svg onload=alert(1)>&lt;\"' failed.\n";
    let (freed, fault) =
        (read("sanitizers/gcc/uaf.online.log"), read("sanitizers/gcc/segv.online.log"));
    for (name, log) in [
        ("night-8/a/one.log", format!("[ RUN      ] Cart.Pay\n{freed}{freed}")),
        ("night-9/quiet.log", "fine\n".into()),
        ("night-10/two.log", format!("{freed}{fault}{fault}")),
        ("night-10/&amp; three.log", hostile.into()),
    ] {
        let path = folder.path().join("logs").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, log).unwrap();
    }
    let mut command = support::command(["--logs", "logs", "--format", "html", "--baseline"]);
    command.arg(testdata("released/baseline.txt"));
    command.arg(format!("--path-map=/src={}", testdata("").display()));
    tool(command.current_dir(folder), "").text().to_owned()
}

#[test]
fn the_page_has_the_guilty_source_and_no_markup_from_a_log() {
    let page = nights(&tempfile::tempdir().unwrap());
    let place = expected_places("sanitizers", "uaf_peek").remove(0);
    let marked =
        format!(r"<mark><i> *{}</i>[^<]*@uaf_peek</mark>", place.split_once(':').unwrap().1);
    assert!(regex::Regex::new(&marked).unwrap().is_match(&page), "{page}");
    assert_eq!(page.matches("</script>").count(), 1);
    assert!(!page.contains("<svg onload") && !page.contains("http:") && !page.contains("https:"));
}

#[test]
fn a_log_cannot_have_the_page_quote_a_file_outside_the_project() {
    let outside = tempfile::tempdir().unwrap();
    let secret = path_in(&outside, "key.c");
    fs::write(&secret, "the secret\n").unwrap();
    let frame = format!("Caught signal 11\n    #0 0x55d0c41b2000 in main {secret}:1:1\n");
    for log in [frame, format!("app: {secret}:1: main: Assertion `n' failed.\n")] {
        assert!(!symbolize(["--format", "html"], &log).text().contains("the secret"));
        assert!(
            symbolize(["--format", "html", &path_in(&outside, "")], &log)
                .text()
                .contains("the secret")
        );
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_and_filters_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let (small, large) = (path_in(&folder, "small.html"), path_in(&folder, "large.html"));
    fs::write(&small, nights(&folder)).unwrap();
    let crash = |n| {
        format!(
            "==7==ERROR: AddressSanitizer: SEGV on 0x10\n    #0 0x55d0c41b2000 in f{n}_ a.c:{n}\n\n"
        )
    };
    fs::write(
        &large,
        symbolize(["--format", "html"], (1..=2000).map(crash).collect::<String>()).stdout,
    )
    .unwrap();
    let visits = json!([
        {"page": small},
        {"page": small, "dark": true, "type": "CART.pay one.log"},
        {"page": small, "scripts": false, "click": "#bug-2 summary"},
        {"page": small, "type": "new", "width": 360},
        {"page": large},
        {"page": large, "type": "f1234_"},
    ]);
    let seen =
        tool(Command::new("python3").arg(testdata("html/browser.py")), visits.to_string()).json();
    let [light, dark, scriptless, narrow, all, one] = &seen[..] else { panic!("{seen:?}") };
    for visit in &seen {
        assert_eq!((&visit["requests"], &visit["problems"]), (&json!(1), &json!([])), "{visit}");
        assert!(visit["contrast"].as_f64().unwrap() >= 4.5 && visit["fits"] == true, "{visit}");
    }
    let bugs =
        |visit: &Value| -> Vec<String> { serde_json::from_value(visit["bugs"].clone()).unwrap() };
    let starts = [
        "3 known heap-use-after-free in peek ",
        "2 new SEGV in poke ",
        "1 new assertion (</script><svg onload=alert(1)>&lt;\") in pay a.c:3",
    ];
    assert_eq!(bugs(light).len(), starts.len());
    assert!(bugs(light).iter().zip(starts).all(|(bug, start)| bug.starts_with(start)), "{light}");
    // Each bar with its place among the three nights.
    assert_eq!(light["bars"][0], json!([[0, "night-8: 2"], [2, "night-10: 1"]]));
    assert_eq!(light["bars"][1], json!([[2, "night-10: 2"]]));
    assert!(light["brightness"].as_f64() > Some(0.8) && dark["brightness"].as_f64() < Some(0.1));
    assert_eq!((bugs(dark), bugs(narrow)), (bugs(light)[..1].to_vec(), bugs(light)[1..].to_vec()));

    assert_eq!((&light["has_filter"], &scriptless["has_filter"]), (&json!(true), &json!(false)));
    assert_eq!(bugs(scriptless), bugs(light));
    let (closed, opened) = (light["text"].as_str().unwrap(), scriptless["text"].as_str().unwrap());
    for text in ["@segv_poke", "logs/night-10/two.log"] {
        assert!(opened.contains(text) && !closed.contains(text), "{text}: {opened}");
    }
    assert_eq!((bugs(all).len(), bugs(one)), (2000, vec!["1 SEGV in f1234_ a.c:1234".to_owned()]));
}
