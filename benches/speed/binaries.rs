//! The binaries, debug files and folders that the symbolizers are given.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{CompressionFormat, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::common::{output, text};
use crate::making::{count_lines, made_once, source, written_once};

const JDK: &str = "/usr/lib/jvm/java-17-openjdk-amd64";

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
        let file =
            PathBuf::from(format!("/usr/lib/debug/.build-id/{}/{}.debug", &id[..2], &id[2..]));
        assert_eq!(section(&file, ".debug_info").unwrap().0, CompressionFormat::Zlib);
        (name, file)
    };
    binaries.into_iter().map(debug_file).collect()
}

fn name_of(file: &Path) -> &str {
    file.file_stem().unwrap().to_str().unwrap()
}

/// Without its build id, by which llvm-symbolizer would go back to the compressed file.
pub fn uncompressed(file: &Path) -> PathBuf {
    let copy = made_once(&format!("{}.uncompressed", name_of(file)), |copy| {
        output(
            Command::new("objcopy")
                .args(["--decompress-debug-sections", "--remove-section=.note.gnu.build-id"])
                .args([file, copy]),
        );
    });
    assert_eq!(section(&copy, ".debug_info").unwrap().0, CompressionFormat::None);
    copy
}

/// As clang writes debug information by default.
pub fn without_aranges(file: &Path) -> PathBuf {
    let copy = made_once(&format!("{}-no-aranges", name_of(file)), |copy| {
        output(Command::new("objcopy").arg("--remove-section=.debug_aranges").args([file, copy]));
    });
    assert!(
        section(file, ".debug_aranges").is_some() && section(&copy, ".debug_aranges").is_none()
    );
    copy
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
    let list = written_once(&format!("{}-{count}.addresses", name_of(file)), |out| {
        let mut total = 0;
        let add_up = |(address, size)| {
            total += size;
            (total, address + size)
        };
        let ends: Vec<(u64, u64)> = functions(file).into_iter().map(add_up).collect();
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..count {
            let byte = random.u64(..total);
            let (sum, end) = ends[ends.partition_point(|(sum, _)| *sum <= byte)];
            writeln!(out, "{:#x}", end - (sum - byte)).unwrap();
        }
    });
    assert_eq!(count_lines(&list, |line| line.starts_with("0x")), (count, count));
    list
}

/// The address and the size of each function.
fn functions(file: &Path) -> Vec<(u64, u64)> {
    let bytes = fs::read(file).unwrap();
    let parsed = object::File::parse(&*bytes).unwrap();
    // A Windows program has no symbols, but its unwind table lists the functions.
    if let Some(table) = parsed.section_by_name(".pdata") {
        let (words, _) = table.data().unwrap().as_chunks();
        let words: Vec<u64> = words.iter().map(|word| u32::from_le_bytes(*word).into()).collect();
        let base = parsed.relative_address_base();
        return words.chunks_exact(3).map(|entry| (base + entry[0], entry[1] - entry[0])).collect();
    }
    let symbols = parsed.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    symbols.map(|symbol| (symbol.address(), symbol.size())).collect()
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
    let files = walkdir::WalkDir::new(&folder).into_iter().flatten();
    assert_eq!(files.filter(|it| it.file_type().is_file()).count(), 100_002);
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

/// How the section `name` of `file` is stored, and its size when inflated.
pub fn section(file: &Path, name: &str) -> Option<(CompressionFormat, u64)> {
    let bytes = fs::read(file).unwrap();
    let parsed = object::File::parse(&*bytes).unwrap();
    let range = parsed.section_by_name(name)?.compressed_file_range().unwrap();
    Some((range.format, range.uncompressed_size))
}
