//! `--fetch`, against elfutils' debuginfod and a small server of our own, on loopback only.
#![cfg(feature = "fetch")]

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::support::{
    self, Output, UAF, Workshop, expected_places, places_in_json, read, testdata,
};

/// Answers each request with the bytes that `reply` gives for its path.
struct Server {
    url: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// A reply that does not say `Connection: close` stalls after its last byte.
    fn start(reply: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let asked = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&asked);
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = request[0].split(' ').nth(1).unwrap();
                seen.lock().unwrap().push(path.to_owned());
                let reply = reply(path);
                let _client_may_leave = stream.write_all(&reply);
                if !String::from_utf8_lossy(&reply).contains("Connection: close") {
                    let _until_it_leaves = stream.read_to_end(&mut Vec::new());
                }
            }
        });
        Self { url, asked }
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

fn reply(status: &str, body: &[u8]) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

fn serving(fixture: &str) -> Vec<u8> {
    reply("200 OK", &fs::read(testdata(fixture)).unwrap())
}

/// Without the frames of libraries, which this machine may have or lack.
fn log() -> String {
    let log = read("sanitizers/clang/uaf.offline.log");
    log.split_inclusive('\n').filter(|line| !line.contains("/lib/")).collect()
}

fn id() -> String {
    log().split("BuildId: ").nth(1).unwrap()[..40].to_owned()
}

fn symbolize(cache: &Path, variables: &[(&str, &str)], flags: &[&str], log: &str) -> Output {
    let mut command = support::command([&["--format", "json"], flags].concat());
    command.env_clear().env("DEBUGINFOD_CACHE_PATH", cache).envs(variables.iter().copied());
    let output = support::run(&mut command, log);
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    output
}

fn resolves(output: &Output) -> bool {
    places_in_json("sanitizers", &output.json()) == expected_places("sanitizers", UAF)
}

/// Each with its size.
fn files_in(folder: &Path) -> Vec<(String, u64)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let described = |it: walkdir::DirEntry| {
        let name = it.path().strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
        (name, it.metadata().unwrap().len())
    };
    entries.filter(|it| it.file_type().is_file()).map(described).collect()
}

#[test]
fn only_the_flag_opens_a_connection_and_the_cache_serves_afterwards() {
    let (server, cache) =
        (Server::start(|_| serving("sanitizers/clang/uaf")), tempfile::tempdir().unwrap());
    let urls = [("DEBUGINFOD_URLS", &*server.url)];
    let unasked = symbolize(cache.path(), &urls, &[], &log());
    assert!(!resolves(&unasked) && unasked.stderr.contains("--fetch"), "{}", unasked.stderr);
    assert!(!symbolize(cache.path(), &[], &[], &log()).stderr.contains("--fetch"));
    assert_eq!(server.take_requests(), [""; 0]);

    assert!(resolves(&symbolize(cache.path(), &urls, &["--fetch"], &log())));
    assert_eq!(server.take_requests(), [format!("/buildid/{}/executable", id())]);
    let size = testdata("sanitizers/clang/uaf").metadata().unwrap().len();
    assert_eq!(files_in(cache.path()), [(format!("{}/executable", id()), size)]);

    assert!(resolves(&symbolize(cache.path(), &urls, &["--fetch"], &log())));
    assert!(resolves(&symbolize(cache.path(), &[], &[], &log())));
    assert_eq!(server.take_requests(), [""; 0]);
}

#[test]
fn a_miss_is_remembered_as_elfutils_does_it() {
    let (server, cache) =
        (Server::start(|_| reply("404 Not Found", b"")), tempfile::tempdir().unwrap());
    let requests = || {
        let said =
            symbolize(cache.path(), &[("DEBUGINFOD_URLS", &server.url)], &["--fetch"], &log())
                .stderr;
        assert!(said.lines().count() == 1 && said.contains("not found"), "{said}");
        server.take_requests().len()
    };
    assert_eq!([requests(), requests()], [2, 0]);
    let misses = ["debuginfo", "executable"].map(|kind| (format!("{}/{kind}", id()), 0));
    assert_eq!(files_in(cache.path()), misses);
    fs::write(cache.path().join("cache_miss_s"), "0\n").unwrap();
    assert_eq!(requests(), 2);
}

#[test]
fn a_bad_reply_is_never_kept_and_the_next_server_is_asked() {
    let whole = serving("sanitizers/clang/uaf");
    let stalled =
        String::from_utf8_lossy(&whole[..90]).replace("Connection: close", "Server: stalled");
    let good = Server::start(|_| serving("sanitizers/clang/uaf"));
    for (bad_reply, problem, most_requests) in [
        (serving("matrix/gcc-O2-pie/app"), "another build", 2),
        (reply("200 OK", b"<html>Please sign in</html>"), "is not used", 2),
        (whole[..whole.len() - 100].to_vec(), "cut short", 3),
        (
            [
                b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n",
                &whole[whole.len()
                    - testdata("sanitizers/clang/uaf").metadata().unwrap().len() as usize..]
                    [..9000],
            ]
            .concat(),
            "is not used",
            2,
        ),
        (stalled.into_bytes(), "too slow", 1),
        (Vec::new(), "too slow", 1),
        (reply("503 Busy", b""), "status 503", 3),
        (reply("302 Found\r\nLocation: /again", b""), "redirects without end", 31),
    ] {
        let (bad, cache) =
            (Server::start(move |_| bad_reply.clone()), tempfile::tempdir().unwrap());
        let ask = |urls: &str| {
            let variables = [("DEBUGINFOD_URLS", urls), ("DEBUGINFOD_TIMEOUT", "1")];
            symbolize(cache.path(), &variables, &["--fetch"], &log())
        };
        let output = ask(&bad.url);
        assert!(!resolves(&output) && output.stderr.contains(problem), "{}", output.stderr);
        assert!((1..=most_requests).contains(&bad.take_requests().len()), "{problem}");
        assert_eq!(files_in(cache.path()), [], "{problem}");
        assert!(resolves(&ask(&format!("{} {}", bad.url, good.url))), "{problem}");
    }
}

#[test]
fn a_dead_server_costs_one_message_however_many_modules_are_missing() {
    let (silent, cache) = (Server::start(|_| Vec::new()), tempfile::tempdir().unwrap());
    let log: String = (0..9).map(|n| log().replace(&id()[..4], &format!("000{n}"))).collect();
    let url = silent.url.replace("//", "//user:secret@");
    let variables = [("DEBUGINFOD_URLS", &*url), ("DEBUGINFOD_TIMEOUT", "1")];
    let said = symbolize(cache.path(), &variables, &["--fetch"], &log).stderr;
    assert!(said.matches(&silent.url).count() == 1 && !said.contains("secret"), "{said}");
    assert_eq!(silent.take_requests().len(), 1);
}

#[test]
fn redirects_are_followed_and_the_size_limit_holds() {
    let server = Server::start(|path| match path {
        "/moved" => serving("sanitizers/clang/uaf"),
        _ => reply("302 Found\r\nLocation: /moved", b""),
    });
    for (most, is_enough) in [("1000", false), ("1000000", true)] {
        let variables = [("DEBUGINFOD_URLS", &*server.url), ("DEBUGINFOD_MAXSIZE", most)];
        let output =
            symbolize(tempfile::tempdir().unwrap().path(), &variables, &["--fetch"], &log());
        assert_eq!(resolves(&output), is_enough, "{}", output.stderr);
    }
}

#[test]
fn a_pdb_comes_from_a_symbol_server_into_its_store() {
    let (server, store) =
        (Server::start(|_| serving("windows/x64/app.pdb")), tempfile::tempdir().unwrap());
    let program = support::folder_with(&[("windows/x64/app.exe", "app.exe")]);
    let (operand, log) = (support::path_in(&program, ""), read("windows/logs/asan-x64.log"));
    let path = format!("srv*{}*{}/symbols", store.path().display(), server.url);
    let places = |flags: &[&str]| {
        let output = symbolize(store.path(), &[("_NT_SYMBOL_PATH", &path)], flags, &log);
        places_in_json("windows", &output.json())
    };
    assert_eq!(places(&[&operand]), [""; 0]);
    let fault = expected_places("windows", "poke_faults fail_calls_poke");
    assert!(places(&[&operand, "--fetch"]).starts_with(&fault));
    assert!(places(&[&operand]).starts_with(&fault));
    // dump_syms prints the key that Microsoft's stores use.
    let key = read("symbols/windows/app.sym").split(' ').nth(3).unwrap().to_owned();
    assert_eq!(server.take_requests(), [format!("/symbols/app.pdb/{key}/app.pdb")]);
    assert_eq!(files_in(store.path())[0].0, format!("app.pdb/{key}/app.pdb"));
}

#[test]
fn a_name_from_a_log_stays_one_part_of_a_url() {
    let (server, store) =
        (Server::start(|_| reply("404 Not Found", b"")), tempfile::tempdir().unwrap());
    let id = "0123456789abcdef0123456789abcdef00000001";
    let frame = |name| format!("    #0 0x1000  (C:\\{name}.dll+0x1000) (BuildId: {id})\n");
    let log = ["a b#%2e&", "..", "a?b"].map(frame).concat();
    let path = format!("srv*{}*{}", store.path().display(), server.url);
    symbolize(store.path(), &[("_NT_SYMBOL_PATH", &path)], &["--fetch"], &log);
    let name = "a%20b%23%252e%26.pdb";
    assert_eq!(server.take_requests(), [format!("/{name}/{}1/{name}", id[..32].to_uppercase())]);
    assert_eq!(files_in(store.path()), []);
}

struct Debuginfod(Child);

impl Drop for Debuginfod {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs elfutils' debuginfod, objcopy and gdb"]
fn elfutils_server_serves_us_and_its_client_shares_the_cache() {
    let workshop = Workshop::with("sanitizers");
    fs::write(workshop.path("crash.log"), log()).unwrap();
    workshop.shell(&format!(
        "mkdir served; objcopy --only-keep-debug {0} served/debug; strip {0} -o served/program
        install -D served/program stripped/uaf",
        testdata("sanitizers/clang/uaf").display()
    ));
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new("debuginfod");
    command.args(["-F", "-d", ":memory:", "-p", &address.port().to_string(), "served"]);
    command.current_dir(workshop.path("")).env_remove("DEBUGINFOD_URLS");
    let _server = Debuginfod(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let (id, served) = (id(), format!("DEBUGINFOD_URLS=http://{address}"));
    let has_scanned = |_| {
        thread::sleep(Duration::from_millis(100));
        let find = format!(
            "rm -rf theirs; export {served} DEBUGINFOD_CACHE_PATH=theirs
            debuginfod-find debuginfo {id}; debuginfod-find executable {id}"
        );
        TcpStream::connect(address).is_ok() && workshop.try_shell(&find).code == Some(0)
    };
    assert!((0..600).any(has_scanned));
    for setting in [
        "DEBUGINFOD_CACHE_PATH=theirs symbolize".into(),
        format!("{served} DEBUGINFOD_CACHE_PATH=ours symbolize --fetch"),
        format!("{served} DEBUGINFOD_CACHE_PATH=only-debug symbolize --fetch stripped"),
    ] {
        assert!(
            resolves(&workshop.shell(&format!("{setting} --format json crash.log"))),
            "{setting}"
        );
    }
    assert_eq!(files_in(&workshop.path("only-debug")).len(), 1);
    // A folder without files is a server that has nothing.
    let shared = workshop.shell(&format!(
        "export DEBUGINFOD_URLS=file://$PWD/stripped DEBUGINFOD_CACHE_PATH=$PWD/ours
        cmp $(debuginfod-find debuginfo {id}) served/debug
        gdb -nx -batch -iex 'set debuginfod enabled on' -ex 'info line main' stripped/uaf"
    ));
    assert!(shared.text().contains("uaf.c\""), "{}", shared.text());
    let stand_in = |flag| {
        let script = format!(
            "ln -sf $(command -v symbolize) llvm-symbolizer
            {served} DEBUGINFOD_CACHE_PATH=stand-in ./llvm-symbolizer {flag} --obj stripped/uaf 0x2659"
        );
        workshop.shell(&script).text().contains(&expected_places("sanitizers", "uaf_peek")[0])
    };
    assert_eq!([stand_in(""), stand_in("--debuginfod")], [false, true]);
}
