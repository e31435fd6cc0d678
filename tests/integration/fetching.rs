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
    /// The lines of each request.
    asked: Arc<Mutex<Vec<Vec<String>>>>,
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
                seen.lock().unwrap().push(request.clone());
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
        let requests = std::mem::take(&mut *self.asked.lock().unwrap());
        requests.iter().map(|lines| lines[0].split(' ').nth(1).unwrap().to_owned()).collect()
    }

    /// Its value in each request so far, which is empty where it was not sent.
    fn header(&self, name: &str) -> Vec<String> {
        let value = |lines: &Vec<String>| {
            let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
            headers.find(|it| it.0.eq_ignore_ascii_case(name)).unwrap_or_default().1.to_owned()
        };
        self.asked.lock().unwrap().iter().map(value).collect()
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
        (whole[..whole.len() - 100].to_vec(), "cut short", 6),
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
        (reply("200 OK\r\nContent-Encoding: gzip", b"not gzip at all"), "cannot be read", 2),
        (reply("302 Found\r\nLocation: file:///uaf", b""), "no HTTP URL", 2),
        (stalled.into_bytes(), "too slow", 1),
        (Vec::new(), "too slow", 1),
        (reply("503 Busy", b""), "status 503", 6),
        (reply("302 Found\r\nLocation: /again", b""), "redirects without end", 62),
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
    let keys = [id[..32].to_uppercase(), id[..32].to_owned()];
    assert_eq!(server.take_requests(), keys.map(|key| format!("/{name}/{key}1/{name}")));
    assert_eq!(files_in(store.path()), []);
}

/// Fetches what `log` needs into an empty cache.
fn fetch(variables: &[(&str, &str)]) -> Output {
    symbolize(tempfile::tempdir().unwrap().path(), variables, &["--fetch", "--explain"], &log())
}

fn program_server() -> Server {
    Server::start(|_| serving("sanitizers/clang/uaf"))
}

#[test]
fn headers_and_credentials_go_to_the_named_server_only() {
    let other = program_server();
    let elsewhere = reply(&format!("302 Found\r\nLocation: {}/file", other.url), b"");
    let named = Server::start(move |path| match path {
        "/moved" => elsewhere.clone(),
        _ => reply("307 Moved\r\nLocation: ../../moved", b""),
    });
    let headers = tempfile::NamedTempFile::new().unwrap();
    fs::write(&headers, "X-Token: secret\r\nno header: secret\n\n").unwrap();
    let url = named.url.replace("//", "//user:secret@");
    let output = fetch(&[
        ("DEBUGINFOD_URLS", &url),
        ("DEBUGINFOD_HEADERS_FILE", headers.path().to_str().unwrap()),
    ]);
    assert!(resolves(&output) && !output.stderr.contains("secret"), "{}", output.stderr);
    assert!(output.stderr.contains("line 2 of DEBUGINFOD_HEADERS_FILE"), "{}", output.stderr);
    assert_eq!(named.header("X-Token"), ["secret"; 2]);
    assert_eq!(named.header("Authorization"), ["Basic dXNlcjpzZWNyZXQ="; 2]);
    assert_eq!([other.header("X-Token"), other.header("Authorization")], [[""], [""]]);
}

#[test]
fn a_password_is_decoded_and_sent_and_never_shown() {
    let server = Server::start(|_| reply("403 Forbidden", b""));
    for credentials in ["me%40ci:top%2Fsecret", "me%40ci:top/secret", "me@ci:top/secret"] {
        let url = server.url.replace("//", &format!("//{credentials}@"));
        let said = fetch(&[("DEBUGINFOD_URLS", &format!("http://:top {url}"))]).stderr;
        assert!(
            said.contains("status 403") && said.contains("server 1 of DEBUGINFOD_URLS"),
            "{said}"
        );
        assert!(!said.contains("secret") && !said.contains(":top"), "{said}");
    }
    // This is what `base64` makes of `me@ci:top/secret`.
    assert_eq!(server.header("Authorization"), ["Basic bWVAY2k6dG9wL3NlY3JldA=="; 6]);
}

#[test]
fn a_refusal_of_one_file_does_not_end_the_use_of_its_server() {
    for status in ["403 Forbidden", "500 Broken"] {
        let server = Server::start(move |path| {
            if path.contains(&id()) { serving("sanitizers/clang/uaf") } else { reply(status, b"") }
        });
        let log = log().replace(&id()[..8], "00000000") + &log();
        let cache = tempfile::tempdir().unwrap();
        let output =
            symbolize(cache.path(), &[("DEBUGINFOD_URLS", &server.url)], &["--fetch"], &log);
        assert!(resolves(&output), "{}", output.stderr);
        assert_eq!(output.stderr.matches(&format!("status {}", &status[..3])).count(), 1);
        assert!(!server.take_requests()[0].contains(&id()));
        assert_eq!(files_in(cache.path()).len(), 1);
    }
}

/// A folder whose `stripped/uaf` lacks its debug information.
fn with_stripped_program() -> Workshop {
    let (workshop, program) = (Workshop::with("sanitizers"), testdata("sanitizers/clang/uaf"));
    workshop
        .shell(&format!("mkdir cache stripped; strip -g {} -o stripped/uaf", program.display()));
    workshop
}

#[test]
#[ignore = "needs strip"]
fn a_stripped_binary_is_not_kept_as_the_debug_file() {
    let workshop = with_stripped_program();
    let stripped = reply("200 OK", &fs::read(workshop.path("stripped/uaf")).unwrap());
    let (bad, good) = (Server::start(move |_| stripped.clone()), program_server());
    let ask = |urls: &str| {
        symbolize(&workshop.path("cache"), &[("DEBUGINFOD_URLS", urls)], &["--fetch"], &log())
    };
    assert!(ask(&bad.url).stderr.contains("has no debug information"));
    assert!(
        files_in(&workshop.path("cache"))
            .iter()
            .map(|it| &it.0)
            .eq([&format!("{}/executable", id())])
    );
    assert!(resolves(&ask(&format!("{} {}", bad.url, good.url))));
    // One that an earlier release has kept is replaced.
    workshop.shell(&format!("cp stripped/uaf cache/{}/debuginfo", id()));
    ask(&good.url);
    assert!(resolves(&ask("")));
}

/// The request for the debug file comes when the binary is mapped, and before all of it is read.
#[test]
#[ignore = "needs strip"]
fn a_binary_that_is_overwritten_while_it_is_read_costs_only_its_frames() {
    for is_truncated in [true, false] {
        let workshop = with_stripped_program();
        let program = workshop.path("stripped/uaf");
        let server = Server::start(move |_| {
            let mut file =
                fs::File::options().write(true).truncate(is_truncated).open(&program).unwrap();
            file.write_all(&vec![0; file.metadata().unwrap().len() as usize]).unwrap();
            reply("404 Not Found", b"")
        });
        fs::write(workshop.path("crash.log"), log()).unwrap();
        let output = workshop.shell(&format!(
            "env -i DEBUGINFOD_URLS={} DEBUGINFOD_CACHE_PATH=cache $(command -v symbolize) --fetch stripped crash.log",
            server.url
        ));
        assert_eq!(output.text(), log());
        assert!(
            output.stderr.contains("uaf was overwritten while it was read"),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn a_compressed_reply_is_decoded_within_the_size_limit() {
    let program = fs::read(testdata("sanitizers/clang/uaf")).unwrap();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(&program).unwrap();
    let packed = reply("200 OK\r\nContent-Encoding: gzip", &encoder.finish().unwrap());
    let (server, cache) = (Server::start(move |_| packed.clone()), tempfile::tempdir().unwrap());
    let urls = ("DEBUGINFOD_URLS", &*server.url);
    assert!(resolves(&symbolize(cache.path(), &[urls], &["--fetch"], &log())));
    assert_eq!(fs::read(cache.path().join(id()).join("executable")).unwrap(), program);
    assert_eq!(server.header("Accept-Encoding"), ["gzip"]);
    assert!(!resolves(&fetch(&[urls, ("DEBUGINFOD_MAXSIZE", &(program.len() - 1).to_string())])));
}

#[test]
fn a_download_that_is_killed_leaves_nothing_in_the_cache() {
    let server =
        Server::start(|_| b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\nthe start".into());
    let cache = tempfile::tempdir().unwrap();
    let mut command = support::command(["--fetch", "sanitizers/clang/uaf.offline.log"]);
    command
        .env_clear()
        .env("DEBUGINFOD_CACHE_PATH", cache.path())
        .env("DEBUGINFOD_URLS", &server.url);
    let mut child = Running(command.stdout(Stdio::null()).spawn().unwrap());
    while server.take_requests().is_empty() {
        assert!(child.0.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    drop(child);
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
}

#[test]
fn the_list_of_servers_may_have_fedoras_tags_and_lack_a_scheme() {
    let server = program_server();
    let urls = format!("ima:enforcing {}/ ima:ignore", server.url.trim_start_matches("http://"));
    let output = fetch(&[("DEBUGINFOD_URLS", &urls)]);
    assert!(resolves(&output) && !output.stderr.contains("DEBUGINFOD_URLS"), "{}", output.stderr);
}

#[test]
#[ignore = "needs curl"]
fn a_proxy_is_used_where_curl_uses_it() {
    let (server, proxy) = (program_server(), program_server());
    let address = proxy.url.replace("http://", "me:a%2Fb@");
    let file = format!("{}/buildid/{}/executable", server.url, id());
    for (variables, is_used) in [
        (&[("http_proxy", &*address)][..], true),
        (&[("ALL_PROXY", &address)], true),
        (&[("all_proxy", &server.url), ("http_proxy", &address)], true),
        (&[("https_proxy", &address), ("HTTP_PROXY", &address)], false),
        (&[("http_proxy", &address), ("no_proxy", "::1, 127.0.0.1")], false),
        (&[("http_proxy", &address), ("NO_PROXY", "127.0.0.0/8")], false),
        (&[("http_proxy", &address), ("no_proxy", "127.0.0.2"), ("NO_PROXY", "*")], true),
    ] {
        assert!(resolves(&fetch(&[variables, &[("DEBUGINFOD_URLS", &*server.url)]].concat())));
        support::tool(
            Command::new("curl").args(["-q", &file]).env_clear().envs(variables.iter().copied()),
            "",
        );
        let count = 2 * usize::from(is_used);
        assert_eq!(proxy.header("Proxy-Authorization"), vec!["Basic bWU6YS9i"; count]);
        assert_eq!(proxy.take_requests(), vec![file.clone(); count], "{variables:?}");
        assert_eq!(server.take_requests().len(), 2 - count);
    }
    let output =
        fetch(&[("DEBUGINFOD_URLS", &server.url), ("http_proxy", "gopher://me:secret@127.0.0.1")]);
    assert!(
        output.stderr.contains("proxy") && !output.stderr.contains("secret"),
        "{}",
        output.stderr
    );
    assert_eq!(server.take_requests(), [""; 0]);
}

/// A proxy for one connection to `server`. `greet` answers what the client says first.
fn tunnel(server: &str, greet: fn(&mut TcpStream)) -> (String, thread::JoinHandle<()>) {
    let (listener, server) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), TcpStream::connect(server).unwrap());
    let address = listener.local_addr().unwrap().to_string();
    let relay = move || {
        let mut client = listener.accept().unwrap().0;
        greet(&mut client);
        thread::scope(|scope| {
            scope.spawn(|| std::io::copy(&mut &server, &mut &client).is_ok());
            let _until_it_leaves = std::io::copy(&mut &client, &mut &server);
            let _if_still_open = server.shutdown(std::net::Shutdown::Both);
        });
    };
    (address, thread::spawn(relay))
}

#[test]
fn a_socks_proxy_is_used() {
    let server = program_server();
    let (proxy, relay) = tunnel(server.url.trim_start_matches("http://"), |client| {
        let mut start = [0; 2];
        client.read_exact(&mut start).unwrap();
        client.read_exact(&mut vec![0; start[1].into()]).unwrap();
        client.write_all(&[5, 0]).unwrap();
        client.read_exact(&mut [0; 10]).unwrap();
        client.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]).unwrap();
    });
    let unasked = Server::start(|_| reply("404 Not Found", b""));
    assert!(resolves(&fetch(&[
        ("DEBUGINFOD_URLS", &unasked.url),
        ("all_proxy", &format!("socks5://{proxy}"))
    ])));
    relay.join().unwrap();
}

/// Serves `served/` over TLS with the certificate `server.pem`, and prints its port.
#[cfg(target_os = "linux")]
const TLS_SERVER: &str = "
import functools, http.server as h, ssl
server = h.ThreadingHTTPServer(('127.0.0.1', 0), functools.partial(h.SimpleHTTPRequestHandler, directory='served'))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('server.pem', 'key')
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
print(server.server_port, flush=True)
server.serve_forever()";

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs curl, openssl and Python"]
fn a_certificate_is_accepted_where_curl_accepts_it() {
    let workshop = Workshop::with("sanitizers");
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let file = format!("buildid/{}/executable", id());
    workshop.shell(&format!(
        "install -D {} served/{file}; openssl req -x509 {key} -keyout other.key -out other.pem -subj /CN=other",
        testdata("sanitizers/clang/uaf").display()
    ));
    let named = "-subj /CN=server -addext subjectAltName=IP:127.0.0.1";
    let signed =
        format!("{named} -CA other.pem -CAkey other.key -addext basicConstraints=CA:FALSE");
    let expired = "openssl x509 -in server.pem -signkey key -days -1 -out server.pem";
    for (options, then, trusted, is_accepted) in [
        (named, ":", "server.pem", true),
        ("-subj /CN=127.0.0.1", ":", "server.pem", true),
        (&signed, ":", "other.pem", true),
        (named, ":", "other.pem", false),
        (named, expired, "server.pem", false),
        ("-subj /CN=127.0.0.2", ":", "server.pem", false),
        ("-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.2", ":", "server.pem", false),
    ] {
        workshop.shell(&format!(
            "openssl req -x509 {key} -keyout key -out server.pem {options}; {then}"
        ));
        let mut python = Command::new("python3");
        python.args(["-c", TLS_SERVER]).current_dir(workshop.path("")).stderr(Stdio::null());
        let mut server = Running(python.stdout(Stdio::piped()).spawn().unwrap());
        let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (url, trusted) = (format!("https://127.0.0.1:{port}"), workshop.path(trusted));
        let variables = [("DEBUGINFOD_URLS", &*url), ("SSL_CERT_FILE", trusted.to_str().unwrap())];
        let output = fetch(&variables);
        let by_curl = workshop
            .try_shell(&format!("env -i curl -qf --cacert {} {url}/{file}", trusted.display()));
        assert_eq!(
            [resolves(&output), by_curl.code == Some(0)],
            [is_accepted; 2],
            "{options}: {}",
            output.stderr
        );
        if is_accepted {
            let (proxy, relay) = tunnel(&format!("127.0.0.1:{port}"), |client| {
                let mut lines = BufReader::new(&*client).lines().map(Result::unwrap);
                assert!(lines.next().unwrap().starts_with("CONNECT 127.0.0.1:"));
                lines.find(String::is_empty);
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            });
            assert!(resolves(&fetch(&[variables[0], variables[1], ("HTTPS_PROXY", &proxy)])));
            relay.join().unwrap();
        }
    }
}

#[test]
fn a_symbol_store_with_keys_in_lower_case_is_found() {
    let key = read("symbols/windows/app.sym").split(' ').nth(3).unwrap().to_lowercase();
    let filed = format!("app.pdb/{key}/app.pdb");
    let local = support::folder_with(&[("windows/x64/app.pdb", &filed)]);
    let server = Server::start(move |path| {
        if path[1..] == filed {
            serving("windows/x64/app.pdb")
        } else {
            reply("404 Not Found", b"")
        }
    });
    let program = support::folder_with(&[("windows/x64/app.exe", "app.exe")]);
    let (cache, operand) = (tempfile::tempdir().unwrap(), support::path_in(&program, ""));
    for path in
        [support::path_in(&local, ""), format!("srv*{}*{}", cache.path().display(), server.url)]
    {
        let log = read("windows/logs/asan-x64.log");
        let output =
            symbolize(cache.path(), &[("_NT_SYMBOL_PATH", &path)], &[&operand, "--fetch"], &log);
        let fault = expected_places("windows", "poke_faults fail_calls_poke");
        assert!(places_in_json("windows", &output.json()).starts_with(&fault), "{path}");
    }
}

/// A process that ends with its test.
struct Running(Child);

impl Drop for Running {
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
    let _server = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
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
