//! What the symbolizers are given. Everything is seeded, and made once.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSymbol, SymbolKind};

use crate::common::{output, scratch, text};

const JDK: &str = "/usr/lib/jvm/java-17-openjdk-amd64";

fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn made_once(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let (path, unfinished) = (scratch(name), scratch("unfinished"));
    if !path.exists() {
        make(&unfinished);
        fs::rename(unfinished, &path).unwrap();
    }
    path
}

fn written_once(name: &str, write: impl FnOnce(&mut BufWriter<File>)) -> PathBuf {
    made_once(name, |path| write(&mut BufWriter::new(File::create(path).unwrap())))
}

/// Debian's debug files, compressed as they are shipped.
pub fn debug_files() -> Vec<(&'static str, PathBuf)> {
    let libjvm = format!("{JDK}/lib/server/libjvm.so");
    let mut binaries = vec![
        ("libc", "/lib/x86_64-linux-gnu/libc.so.6"),
        ("python3.11", "/usr/bin/python3.11"),
        ("libjvm", &libjvm),
    ];
    binaries.extend(
        [("ceph-osd", "/usr/bin/ceph-osd")]
            .into_iter()
            .filter(|(_, path)| Path::new(path).exists()),
    );
    let debug_file = |(name, binary)| {
        let bytes = fs::read(binary).unwrap();
        let id = hex::encode(object::File::parse(&*bytes).unwrap().build_id().unwrap().unwrap());
        (name, PathBuf::from(format!("/usr/lib/debug/.build-id/{}/{}.debug", &id[..2], &id[2..])))
    };
    binaries.into_iter().map(debug_file).collect()
}

fn name_of(file: &Path) -> &str {
    file.file_stem().unwrap().to_str().unwrap()
}

/// Without its build id, by which llvm-symbolizer would go back to the compressed file.
pub fn uncompressed(file: &Path) -> PathBuf {
    made_once(&format!("{}.uncompressed", name_of(file)), |copy| {
        output(
            Command::new("objcopy")
                .args(["--decompress-debug-sections", "--remove-section=.note.gnu.build-id"])
                .args([file, copy]),
        );
    })
}

/// As clang writes debug information by default.
pub fn without_aranges(file: &Path) -> PathBuf {
    made_once(&format!("{}-no-aranges", name_of(file)), |copy| {
        output(Command::new("objcopy").arg("--remove-section=.debug_aranges").args([file, copy]));
    })
}

pub fn gsym(file: &Path) -> PathBuf {
    made_once(&format!("{}.gsym", name_of(file)), |copy| {
        output(Command::new("llvm-gsymutil-22").args([
            "--quiet",
            "--convert",
            text(file),
            "--out-file",
            text(copy),
        ]));
    })
}

/// Debian's python3.11-dbg, and frames that only the debug file in it can name.
pub fn debug_package() -> (PathBuf, PathBuf) {
    let package = made_once("python3.11-dbg.deb", |path| {
        let folder = tempfile::tempdir().unwrap();
        output(Command::new("apt-get").args(["download", "python3.11-dbg"]).current_dir(&folder));
        fs::copy(fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path(), path).unwrap();
    });
    let debug_file = debug_files().swap_remove(1).1;
    let id = text(&debug_file)
        .split(".build-id/")
        .nth(1)
        .unwrap()
        .replace('/', "")
        .replace(".debug", "");
    let addresses = fs::read_to_string(addresses(&debug_file, 30)).unwrap();
    let log = written_once("python.log", |out| {
        for address in addresses.lines() {
            writeln!(out, "    #0 {address}  (/opt/python3.11+{address}) (BuildId: {id})").unwrap();
        }
    });
    (package, log)
}

/// glog's traces, which name no module: `count` of them, with `kinds` different ones among them.
/// No binary fits, so that every one has to be tried.
pub fn unnamed_traces(count: u64, kinds: u64) -> PathBuf {
    written_once(&format!("unnamed-{count}-{kinds}.log"), |out| {
        for trace in 0..count {
            let mut random = fastrand::Rng::with_seed(trace % kinds);
            let base = random.u64(0x5_5000_0000..0x5_6000_0000) << 12;
            writeln!(out, "*** Check failure stack trace: ***").unwrap();
            for _ in 0..8 {
                writeln!(out, "    @     {:#x}  (unknown)", base + random.u64(..0x8000)).unwrap();
            }
        }
    })
}

/// A folder with copies of the first `count` of this system's ELF programs and libraries.
pub fn system_binaries(count: usize) -> PathBuf {
    made_once(&format!("{count}-binaries"), |folder| {
        fs::create_dir(folder).unwrap();
        let roots = ["/usr/bin", "/usr/sbin", "/usr/lib/x86_64-linux-gnu"];
        let entries = roots.iter().flat_map(|root| walkdir::WalkDir::new(root).sort_by_file_name());
        let is_binary = |file: &walkdir::DirEntry| {
            let mut head = [0; 17];
            file.file_type().is_file()
                && File::open(file.path()).and_then(|mut it| it.read_exact(&mut head)).is_ok()
                && matches!(head, [0x7f, b'E', b'L', b'F', .., 2 | 3])
        };
        let files: Vec<_> = entries.flatten().filter(is_binary).take(count).collect();
        assert_eq!(files.len(), count, "this system has too few binaries");
        for (number, file) in files.iter().enumerate() {
            fs::copy(file.path(), folder.join(format!("{number}-{}", file.file_name().display())))
                .unwrap();
        }
    })
}

/// Addresses spread evenly over the bytes of the file's functions.
pub fn addresses(file: &Path, count: usize) -> PathBuf {
    written_once(&format!("{}-{count}.addresses", name_of(file)), |out| {
        let bytes = fs::read(file).unwrap();
        let parsed = object::File::parse(&*bytes).unwrap();
        let mut total = 0;
        let functions = parsed.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        let ends: Vec<(u64, u64)> = functions
            .map(|symbol| {
                total += symbol.size();
                (total, symbol.address() + symbol.size())
            })
            .collect();
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..count {
            let byte = random.u64(..total);
            let (sum, end) = ends[ends.partition_point(|(sum, _)| *sum <= byte)];
            writeln!(out, "{:#x}", end - (sum - byte)).unwrap();
        }
    })
}

/// One real report again and again, as if from many runs: each has its own addresses.
pub fn asan_reports(count: usize) -> PathBuf {
    written_once(&format!("asan-{count}.log"), |out| {
        let program = scratch("uaf");
        let mut compile = Command::new("clang-22");
        output(
            compile
                .args([
                    "-O1",
                    "-g",
                    "-fsanitize=address",
                    "-fno-omit-frame-pointer",
                    "-o",
                    text(&program),
                ])
                .arg(source("testdata/sanitizers/uaf.c")),
        );
        let report =
            Command::new(program).env("ASAN_OPTIONS", "symbolize=0").output().unwrap().stderr;
        let report = String::from_utf8(report).unwrap();
        let frame = regex::Regex::new(r"(#\d+ )0x(\w+)").unwrap();
        for run in 0..count as u64 {
            let slide = |found: &regex::Captures<'_>| {
                format!(
                    "{}{:#x}",
                    &found[1],
                    u64::from_str_radix(&found[2], 16).unwrap() + (run << 12)
                )
            };
            out.write_all(frame.replace_all(&report, slide).as_bytes()).unwrap();
        }
    })
}

/// Compiler command lines, progress and warnings, perhaps as Docker's JSON lines. One line in 20
/// holds a hex number.
pub fn build_log(megabytes: usize, is_json: bool) -> PathBuf {
    written_once(&format!("build-{megabytes}.{}", if is_json { "json" } else { "txt" }), |out| {
        let mut random = fastrand::Rng::with_seed(6);
        let mut size = 0;
        while size < megabytes * 1_000_000 {
            let (step, unit, line) = (random.u32(..9000), random.u32(..4000), random.u32(1..900));
            let text = match random.u32(..200) {
                0 => format!(
                    "src/part{unit}.cpp:{line}:9: note: the mask {:#x} is wider than its field\n",
                    random.u32(..)
                ),
                10..30 => format!(
                    "src/part{unit}.cpp:{line}:13: warning: unused variable 'result' [-Wunused-variable]\n"
                ),
                30..90 => format!(
                    "/usr/bin/c++ -DNDEBUG -Iinclude -Ithird_party/include -O2 -g -std=c++20 -fPIC -MD -o obj/part{unit}.cpp.o -c src/part{unit}.cpp\n"
                ),
                _ => format!(
                    "[{step}/9000] Building CXX object lib/CMakeFiles/core.dir/src/part{unit}.cpp.o\n"
                ),
            };
            let text = match is_json {
                true => format!(
                    "{{\"log\":{text:?},\"stream\":\"stdout\",\"time\":\"2026-01-31T10:00:00.{:09}Z\"}}\n",
                    size / 4
                ),
                false => text,
            };
            size += text.len();
            out.write_all(text.as_bytes()).unwrap();
        }
    })
}

/// A build folder of 100,000 files with one program deep inside, and a log of that program.
pub fn big_folder() -> (PathBuf, PathBuf) {
    const ENDINGS: [&str; 5] = [".cpp.o", ".cpp.o.d", ".cmake", ".dwo", ""];
    let build = source("testdata/matrix/gcc-O2-pie");
    let folder = made_once("folder", |root| {
        for file in 0..100_000 {
            let folder = root.join(format!("part{}/unit{}", file / 5000, file / 50));
            fs::create_dir_all(&folder).unwrap();
            File::create(folder.join(format!("file{file}{}", ENDINGS[file % ENDINGS.len()])))
                .unwrap();
        }
        for name in ["app", "libwork.so"] {
            fs::copy(build.join(name), root.join("part7/unit777").join(name)).unwrap();
        }
    });
    (folder, build.join("symbols.log"))
}

/// A program that ASan stops inside libjvm, which has 260 MB of C++ debug information.
pub fn large_asan_program() -> PathBuf {
    made_once("host", |program| {
        let mut compile = Command::new("clang++-22");
        compile
            .args(["-O1", "-g", "-fsanitize=address", "-o", text(program)])
            .arg(source("benches/speed/host.cpp"));
        compile.args([format!("-I{JDK}/include"), format!("-I{JDK}/include/linux")]);
        output(
            compile.args([
                format!("{JDK}/lib/server/libjvm.so"),
                format!("-Wl,-rpath,{JDK}/lib/server"),
            ]),
        );
    })
}
