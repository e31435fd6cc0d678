//! `--in-place` leaves each log whole, and `--output` leaves every input alone.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{self, Output, command, folder_with, read, run, symbolize, testdata};

const LOG: &str = "matrix/gcc-O0-pie/symbols.log";
const BUILD: &str = "matrix/gcc-O0-pie";

fn rewritten() -> String {
    let text = symbolize([BUILD], read(LOG)).text().to_owned();
    assert!(text.contains(&support::expected_places("matrix", "give_up")[0]));
    text
}

fn run_in(folder: &TempDir, arguments: &[&str]) -> Output {
    run(command([testdata(BUILD)]).arg("-q").args(arguments).current_dir(folder), "")
}

fn text(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().flat_map(name).collect();
    names.sort();
    names
}

#[test]
fn one_unreadable_log_does_not_stop_the_others() {
    let folder = folder_with(&[(LOG, "a.log"), (LOG, "b.log")]);
    let filtered = run_in(&folder, &["a.log", "gone.log", "b.log"]);
    assert_eq!((filtered.code, filtered.text()), (Some(2), &*rewritten().repeat(2)));

    let output = run_in(&folder, &["-i", "a.log", "gone.log", "b.log"]);
    assert_eq!((output.code, output.text(), output.stderr.lines().count()), (Some(2), "", 1));
    assert!(output.stderr.contains("gone.log"), "{}", output.stderr);
    assert_eq!([text(&folder, "a.log"), text(&folder, "b.log")], [rewritten(), rewritten()]);
    assert_eq!(names(folder.path()), ["a.log", "b.log"]);
}

#[test]
fn a_mistyped_operand_is_reported_before_standard_input_is_awaited() {
    use std::io::BufRead;
    use std::process::Stdio;
    let mut command = command(["-", "biuld/"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut message = String::new();
    std::io::BufReader::new(child.stderr.take().unwrap()).read_line(&mut message).unwrap();
    assert!(message.contains("biuld/"), "{message}");
    assert_eq!(child.wait().unwrap().code(), Some(2));
}

#[test]
fn the_suffix_keeps_the_original_and_never_overwrites() {
    let folder = folder_with(&[(LOG, "a.log"), (LOG, "b.log")]);
    fs::write(folder.path().join("b.log.orig"), "precious").unwrap();
    let output = run_in(&folder, &["--in-place=.orig", "a.log", "b.log", "./a.log"]);
    assert_eq!((output.code, output.stderr.lines().count()), (Some(2), 1), "{}", output.stderr);
    let texts = ["a.log", "a.log.orig", "b.log", "b.log.orig"].map(|name| text(&folder, name));
    assert_eq!(texts, [rewritten(), read(LOG), read(LOG), "precious".into()]);
    assert_eq!(names(folder.path()).len(), 4);
}

#[test]
fn utf16_becomes_utf8_only_if_there_is_something_to_rewrite() {
    let folder = tempfile::tempdir().unwrap();
    let wide = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    fs::write(folder.path().join("a.log"), wide(&read(LOG))).unwrap();
    fs::write(folder.path().join("b.log"), wide("fine\n")).unwrap();
    assert_eq!(run_in(&folder, &["-i", "a.log", "b.log"]).code, Some(0));
    assert_eq!(text(&folder, "a.log").trim_start_matches('\u{feff}'), rewritten());
    assert_eq!(fs::read(folder.path().join("b.log")).unwrap(), wide("fine\n"));
}

#[test]
fn the_summary_gives_lines_of_the_rewritten_log() {
    let folder = tempfile::tempdir().unwrap();
    let log = read(LOG) + "a.c:4:9: runtime error: division by zero\n";
    fs::write(folder.path().join("a.log"), &log).unwrap();
    let output = run_in(&folder, &["-i", "--summary", "a.log"]);
    let last = text(&folder, "a.log").lines().count();
    assert!(last > log.lines().count());
    assert!(output.text().contains(&format!(" a.log:{last}\n")), "{}", output.text());
}

#[test]
fn a_log_that_grows_is_left() {
    use std::io::Write;
    let folder = tempfile::tempdir().unwrap();
    let (path, log) = (folder.path().join("a.log"), read(LOG).repeat(2000));
    fs::write(&path, &log).unwrap();
    let mut writer = fs::OpenOptions::new().append(true).open(&path).unwrap();
    let mut child = command([BUILD, "-qi"]).arg(&path).spawn().unwrap();
    let mut expected = log;
    while child.try_wait().unwrap().is_none() {
        writer.write_all(b"more\n").unwrap();
        expected += "more\n";
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(text(&folder, "a.log") == expected);
    assert_eq!(names(folder.path()), ["a.log"]);
}

#[test]
fn a_log_that_a_program_still_has_open_is_left() {
    use std::io::Write;
    let folder = folder_with(&[(LOG, "a.log")]);
    let path = folder.path().join("a.log");
    let mut writer = fs::OpenOptions::new().append(true).open(&path).unwrap();
    let output = run_in(&folder, &["--in-place=.orig", "a.log"]);
    assert!(output.code == Some(2) && output.stderr.contains("has it open"), "{}", output.stderr);
    writer.write_all(b"later\n").unwrap();
    assert_eq!(text(&folder, "a.log"), read(LOG) + "later\n");
    assert_eq!(names(folder.path()), ["a.log"]);

    let written = fs::metadata(&path).unwrap().modified().unwrap();
    drop(writer);
    let _reader = fs::File::open(&path).unwrap();
    assert_eq!(run_in(&folder, &["-i", "a.log"]).code, Some(0));
    assert_eq!(text(&folder, "a.log"), rewritten() + "later\n");
    assert_eq!(fs::metadata(&path).unwrap().modified().unwrap(), written);
}

#[test]
fn a_kill_leaves_each_log_old_or_new() {
    let folder = tempfile::tempdir().unwrap();
    let old = (read(LOG) + "\n").repeat(50);
    let new = symbolize([BUILD], &old).text().to_owned();
    let logs: Vec<String> = (0..200).map(|number| format!("{number}.log")).collect();
    logs.iter().for_each(|log| fs::write(folder.path().join(log), &old).unwrap());
    let mut command = command([testdata(BUILD)]);
    let mut child = command.arg("-qi").args(&logs).current_dir(&folder).spawn().unwrap();
    while text(&folder, "9.log") == old && child.try_wait().unwrap().is_none() {}
    child.kill().unwrap();
    child.wait().unwrap();
    let texts: Vec<String> = logs.iter().map(|log| text(&folder, log)).collect();
    assert!(texts.iter().all(|text| *text == old || *text == new));
    assert!(texts.contains(&old) && texts.contains(&new), "it was not killed midway");
}

#[test]
fn the_output_is_never_an_input() {
    let app = format!("{BUILD}/app");
    let folder = folder_with(&[(LOG, "a.log"), (&app, "build/app")]);
    fs::hard_link(folder.path().join("a.log"), folder.path().join("twin")).unwrap();
    let maps = "00400000-00401000 r-xp 00000000 08:01 7 /ci/app\n";
    fs::write(folder.path().join("maps"), maps).unwrap();
    let twin = cfg!(unix).then_some("twin");
    for output in ["./a.log", "build/app", "maps"].into_iter().chain(twin) {
        let before = fs::read(folder.path().join(output)).unwrap();
        let result = run_in(&folder, &["build", "--maps", "maps", "a.log", "-o", output]);
        assert_eq!(result.code, Some(2), "{output}");
        assert!(result.stderr.contains("--output"), "{}", result.stderr);
        assert_eq!(fs::read(folder.path().join(output)).unwrap(), before);
    }
    assert_eq!(run_in(&folder, &["a.log", "-o", "new.log"]).text(), "");
    assert_eq!(text(&folder, "new.log"), rewritten());
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;

    fn shell(folder: &TempDir, script: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, support::PROGRAM]).arg(testdata(BUILD));
        run(shell.current_dir(folder), "")
    }

    #[test]
    fn permissions_and_symbolic_links_stay_and_finished_logs_are_not_touched() {
        let folder = folder_with(&[(LOG, "real/a.log")]);
        let (real, link) = (folder.path().join("real/a.log"), folder.path().join("link"));
        fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
        symlink("real/a.log", &link).unwrap();
        assert_eq!(run_in(&folder, &["-i", "link"]).code, Some(0));
        let first = fs::metadata(&real).unwrap();
        assert!(link.is_symlink());
        assert_eq!((first.mode() & 0o777, text(&folder, "real/a.log")), (0o440, rewritten()));

        assert_eq!(run_in(&folder, &["--in-place=~", "link"]).code, Some(0));
        assert_eq!(fs::metadata(&real).unwrap().ino(), first.ino());
        assert_eq!(names(&folder.path().join("real")), ["a.log"]);
    }

    #[test]
    #[ignore = "needs getfacl and getfattr"]
    fn access_control_lists_and_attributes_stay_as_they_were() {
        let folder = folder_with(&[(LOG, "a.log"), (LOG, "b.log")]);
        // The folder's default list must not reach the log that has none.
        let output = shell(
            &folder,
            r#"set -e; chmod 600 a.log; chmod 640 b.log; setfacl -m u:12345:rw a.log
            setfattr -n user.origin -v 0x00ff a.log; setfacl -d -m u:54321:rw .
            state() { getfacl -n a.log b.log; getfattr -d -e hex a.log b.log; }
            state >before; "$0" "$1" -qi a.log b.log; state | diff before - >&2; cat before"#,
        );
        assert_eq!(output.code, Some(0), "{}", output.stderr);
        assert!(
            output.text().contains("group::---") && output.text().contains("user.origin=0x00ff")
        );
        assert_eq!([text(&folder, "a.log"), text(&folder, "b.log")], [rewritten(), rewritten()]);
    }

    #[test]
    #[ignore = "needs root, to act as two users"]
    fn another_users_log_is_rewritten_only_where_nothing_is_lost_or_given_away() {
        let folder =
            folder_with(&[("matrix/gcc-O0-pie/app", "app"), (LOG, "a.log"), (LOG, "b.log")]);
        shell(
            &folder,
            r#"cp "$0" symbolize; chmod 777 .; chmod 644 a.log; chown 65534:0 b.log; chmod 640 b.log"#,
        );
        let rewrite = |flag, log| {
            let mut command = Command::new(folder.path().join("symbolize"));
            run(
                command.uid(65534).gid(65534).args(["-q", flag, "app", log]).current_dir(&folder),
                "",
            )
        };
        for (log, problem) in [("a.log", "another user's"), ("b.log", "not in its group")] {
            let said = rewrite("-i", log).stderr;
            assert!(said.contains(problem) && text(&folder, log) == read(LOG), "{said}");
        }
        assert_eq!(rewrite("--in-place=.orig", "a.log").code, Some(0));
        assert_ne!(text(&folder, "a.log"), read(LOG));
    }

    #[test]
    fn hard_links_are_each_rewritten_and_count_once() {
        let folder = folder_with(&[("matrix/gcc-O0-pie/iree-2026.log", "a.log")]);
        fs::hard_link(folder.path().join("a.log"), folder.path().join("b.log")).unwrap();
        let output = run_in(&folder, &["-i", "--summary", "a.log", "b.log", "a.log"]);
        assert!(output.text().starts_with("1 crash\n"), "{}", output.text());
        assert!(text(&folder, "a.log").contains("<give_up"));
        assert_eq!(text(&folder, "a.log"), text(&folder, "b.log"));
    }

    #[test]
    fn a_failed_write_damages_nothing_and_leaves_no_file() {
        let folder = folder_with(&[(LOG, "a.log")]);
        let refused = shell(&folder, r#"trap '' XFSZ; ulimit -f 1; exec "$0" "$1" -qi=~ a.log"#);
        assert_eq!(refused.code, Some(2), "{}", refused.stderr);
        assert!(refused.stderr.contains("a.log is left as it was"), "{}", refused.stderr);
        let killed = shell(&folder, r#"ulimit -c 0; ulimit -f 1; exec "$0" "$1" -qi a.log"#);
        assert_ne!(killed.code, Some(0));
        assert_eq!(text(&folder, "a.log"), read(LOG));
        assert_eq!(names(folder.path()), ["a.log"]);
    }

    #[test]
    fn a_read_only_folder_matters_only_to_a_log_that_would_change() {
        let folder = folder_with(&[(LOG, "a.log"), ("matrix/gcc-O0-pie/app", "app")]);
        shell(&folder, r#"cp "$0" symbolize; echo fine >b.log; chmod -R a+rX,a-w ."#);
        let rewrite = |log| {
            let mut command = Command::new(folder.path().join("symbolize"));
            // Permissions do not hold for root.
            if fs::metadata(folder.path()).unwrap().uid() == 0 {
                command.uid(65534);
            }
            run(command.args(["-qi", "app", log]).current_dir(&folder), "").code
        };
        let codes = [rewrite("a.log"), rewrite("b.log")];
        shell(&folder, "chmod u+w .");
        assert_eq!((codes, text(&folder, "a.log")), ([Some(2), Some(0)], read(LOG)));
    }

    #[test]
    fn links_and_redirections_do_not_hide_an_input() {
        let folder = folder_with(&[(LOG, "a.log")]);
        symlink("a.log", folder.path().join("link")).unwrap();
        for arguments in ["a.log -o link", "-o a.log <link", "a.log >>link"] {
            assert_eq!(shell(&folder, &format!(r#""$0" "$1" {arguments}"#)).code, Some(2));
            assert_eq!(text(&folder, "a.log"), read(LOG), "{arguments}");
        }
    }
}
