//! Runs programs in turns and measures them.

// Each benchmark uses its own part of this.
#![allow(dead_code)]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const OURS: &str = env!("CARGO_BIN_EXE_symbolize");
pub const LLVM: &str = "llvm-symbolizer-22";

/// Where workloads and outputs are kept.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/bench");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Runs a program that must succeed, and returns what it printed.
pub fn output(command: &mut Command) -> String {
    let advice = "run benches/fetch.sh first";
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; {advice}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Whether the command line asks for the part called `name`, or for all.
pub fn is_wanted(name: &str) -> bool {
    let parts: Vec<String> = std::env::args().skip(1).filter(|part| part != "--bench").collect();
    parts.is_empty() || parts.iter().any(|part| part == name)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sink {
    Pipe,
    File,
}

#[derive(Clone)]
pub struct Contender {
    pub name: &'static str,
    pub words: Vec<String>,
}

pub fn contender(name: &'static str, words: &[&str]) -> Contender {
    Contender { name, words: words.iter().map(ToString::to_string).collect() }
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub seconds: f64,
    pub mebibytes: f64,
}

/// Each contender's median time over `rounds` turns, and its peak memory in a first turn,
/// which also warms the caches.
pub fn race(contenders: &[Contender], input: &Path, sink: Sink, rounds: usize) -> Vec<Figures> {
    let peak_file = scratch("peak");
    let peak = |contender: &Contender| {
        let mut time = Command::new("/usr/bin/time");
        time.args(["-f", "%M", "-o", text(&peak_file)]).args(&contender.words);
        run(&mut time, input, sink);
        fs::read_to_string(&peak_file).unwrap().trim().parse::<f64>().unwrap() / 1024.0
    };
    let peaks: Vec<f64> = contenders.iter().map(peak).collect();
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..rounds {
        for (contender, times) in contenders.iter().zip(&mut times) {
            times.push(run(
                Command::new(&contender.words[0]).args(&contender.words[1..]),
                input,
                sink,
            ));
        }
    }
    let figures = |(mut times, mebibytes): (Vec<f64>, f64)| {
        times.sort_by(f64::total_cmp);
        Figures { seconds: times[times.len() / 2], mebibytes }
    };
    times.into_iter().zip(peaks).map(figures).collect()
}

/// Races the contenders, of which the first is ours, and prints a row of the table. The build that
/// `EARLIER` names runs too.
pub fn report(work: &str, contenders: &[Contender], input: &Path, sink: Sink, rounds: usize) {
    let mut contenders = contenders.to_vec();
    if let Ok(earlier) = std::env::var("EARLIER") {
        let words = contenders[0].words.iter().map(|word| word.replace(OURS, &earlier));
        contenders.push(Contender { name: "earlier", words: words.collect() });
    }
    let figures = race(&contenders, input, sink, rounds);
    let ours = figures[0];
    print!("| {work} | {:.4} s, {:.0} MiB |", ours.seconds, ours.mebibytes);
    for (peer, Figures { seconds, mebibytes }) in contenders.iter().zip(figures).skip(1) {
        print!(
            " {}: {seconds:.4} s, {mebibytes:.0} MiB, {:.2}x our time |",
            peer.name,
            seconds / ours.seconds
        );
    }
    println!();
}

fn run(command: &mut Command, input: &Path, sink: Sink) -> f64 {
    let output = match sink {
        Sink::Pipe => Stdio::piped(),
        Sink::File => File::create(scratch("output")).unwrap().into(),
    };
    command.stdin(File::open(input).unwrap()).stdout(output).stderr(Stdio::null());
    command
        .env_remove("DEBUGINFOD_URLS")
        .env_remove("LD_LIBRARY_PATH")
        .env_remove("PYTHONUNBUFFERED");
    let start = Instant::now();
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    if let Some(mut pipe) = child.stdout.take() {
        let mut buffer = vec![0; 128 << 10];
        while std::io::Read::read(&mut pipe, &mut buffer).unwrap() > 0 {}
    }
    assert!(child.wait().unwrap().success(), "{command:?}");
    start.elapsed().as_secs_f64()
}
