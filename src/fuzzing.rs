//! What the targets in `fuzz/` call. Each feeds one parser, and panics on a broken promise.

use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;

use crate::api::{Builder, Symbolizer};
use crate::cli::run::invariants::check_log;
use crate::cli::standin;
use crate::dump::DumpFile;
use crate::log::envelope::{Document, Splice};
use crate::log::formats;
use crate::log::parse::prefix::PrefixKeys;
use crate::model::frame::{Arch, Frame};
use crate::model::module_map::ModuleMap;
use crate::symbols::archive::{self, ArchiveMember, Budget, Content, Visitor};
use crate::symbols::image::{Image, call};
use crate::symbols::names::demangle;
use crate::symbols::names::normalize::normalized_name;
use crate::symbols::names::short::short_name;
use crate::util::limits;

fn symbolizer(folders: &[&str]) -> Symbolizer {
    let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
    let folders = folders.iter().map(|folder| testdata.join(folder));
    folders.fold(Symbolizer::builder(), Builder::search_dir).build().expect("no file is read yet")
}

/// Every log format, with binaries that the seeds resolve in.
pub fn log(data: &[u8]) {
    static SYMBOLIZER: LazyLock<Symbolizer> = LazyLock::new(|| {
        symbolizer(&[
            "matrix/gcc-O2-pie",
            "sanitizers/clang",
            "producers",
            "jvm",
            "windows/x64",
            "macos/arm64",
        ])
    });
    check_log(&SYMBOLIZER, data);
}

/// Every envelope. A record of JSON stays one, whatever is added to its text.
pub fn envelope(data: &[u8]) {
    const ADDED: &[u8] = b" in f<'a'>(\"&\\\")";
    let (keys, mut document) = (PrefixKeys::default(), Document::default());
    for line in data.lines() {
        let before = document;
        let Some(piece) =
            document.unwrap((line, true), &keys, &mut |_, _| false).and_then(|mut it| it.pop())
        else {
            continue;
        };
        let (end, mut splices) = (piece.text.len(), Vec::new());
        piece.wrap(Splice { range: end..end, text: ADDED.into(), is_last: false }, &mut |it| {
            splices.push(it)
        });
        splices.sort_by_key(|it| (it.range.start, it.is_last));
        let mut changed = line.to_vec();
        splices.into_iter().rev().for_each(|it| drop(changed.splice(it.range, it.text)));
        let is_json = |text| serde_json::from_slice::<serde_json::Map<_, _>>(text).is_ok();
        let is_plain = matches!(before, Document::None) && !line.contains(&b'\r');
        assert!(!(is_plain && is_json(line)) || is_json(&changed), "{}", changed.as_bstr());
    }
}

/// Every kind of archive. No member's path leads out of it.
pub fn archive(data: &[u8]) {
    struct MemberReader<'a>(&'a Path);
    impl Visitor for MemberReader<'_> {
        fn wants(&self, _: &Path) -> bool {
            true
        }

        fn visit(&mut self, member: ArchiveMember<'_>) -> io::Result<()> {
            let name = member.path.as_os_str().as_encoded_bytes();
            let inside = name.strip_prefix(self.0.as_os_str().as_encoded_bytes());
            assert!(inside.is_some_and(|it| it.starts_with(b"!/") && !it.contains_str("/../")));
            match member.content {
                Content::File(reader) => io::copy(reader, &mut io::sink()).map(drop),
                _ => Ok(()),
            }
        }
    }
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, data).expect("room for it");
    let budget = Budget::new(data.len() as u64, Some(1 << 20));
    archive::walk(file.path(), &budget, &mut MemberReader(file.path()));
}

/// Both kinds of dump, unwound with binaries that the seeds ran. No line of the text holds a control character.
pub fn dump(data: &[u8]) {
    static SYMBOLIZER: LazyLock<Symbolizer> =
        LazyLock::new(|| symbolizer(&["matrix/gcc-O2-pie", "windows/x64", "windows/arm64"]));
    let file = DumpFile::spool(data, None).expect("room for a temporary file");
    if let Ok(log) = crate::dump::stacks(file, "dump", &SYMBOLIZER.modules.get()) {
        assert!(log.chars().all(|it| it == '\n' || !it.is_control()));
    }
}

pub fn maps(data: &[u8]) {
    let mut process = ModuleMap::default();
    for (_, mapping) in data.lines().filter_map(formats::mapping) {
        let address =
            mapping.range.as_ref().filter(|range| !range.is_empty()).map(|range| range.start);
        process.announce(mapping);
        let frame = Frame { address, ..Frame::default() };
        std::hint::black_box(process.mapping_of(&frame));
    }
}

/// A perf map, a jitdump, a class file or a jar.
pub fn managed(data: &[u8]) {
    crate::symbols::resolve::fuzz_managed(data);
}

pub fn name(data: &[u8]) {
    let name = data.to_str_lossy();
    for prefix in ["", "_Z", "_Q", "__"] {
        std::hint::black_box(normalized_name(&short_name(&name)));
        let readable =
            demangle::demangle(demangle::without_clone_marks(&format!("{prefix}{name}")));
        assert!(readable.is_none_or(|readable| readable.len() <= 2 * limits::NAME_BYTES));
    }
}

pub fn call(data: &[u8]) {
    let Some((end, code)) = data.split_first_chunk() else { return };
    for arch in [Arch::X86, Arch::X86_64, Arch::Arm, Arch::Arm64, Arch::RiscV32, Arch::RiscV64] {
        let call = call::ending(arch, code, u64::from_le_bytes(*end), |target| target % 3 > 0);
        assert!(call.is_none_or(|call| call.indirect || call.target.is_some()));
        std::hint::black_box(call::is_signal_trampoline(arch, code));
    }
}

/// Any binary or debug file, asked everything about its first functions.
pub fn binary(data: &[u8]) {
    // libFuzzer's own hook would abort on a panic that the program catches.
    static HOOK: std::sync::Once = std::sync::Once::new();
    HOOK.call_once(crate::cli::hide_guarded_panics);
    let modules = symbolizer(&[]).modules.get();
    let mut images = Image::parse(Path::new("fuzzed"), &data.to_vec().into()).unwrap_or_default();
    images.iter_mut().zip(0..).for_each(|(image, slice)| image.serial = (usize::MAX, slice));
    for module in images.into_iter().map(|image| modules.module(&Arc::new(image))) {
        let functions = module.symbols().functions().take(24);
        let inside = functions.flat_map(|function| {
            [0, function.size / 2].map(|by| function.address.wrapping_add(by))
        });
        let addresses: Vec<u64> =
            inside.chain(module.image.code.ranges().take(4).map(|range| range.start)).collect();
        module.call_density();
        module.image.index_returns();
        module.debug_info().inspect(|it| it.prepare(&addresses[..addresses.len().min(1)]));
        for &address in &addresses {
            for symbol in module.lookup(address).folded.iter().take(2) {
                module.folded_frames(address, symbol);
            }
            module.variable(address);
            module.reaches(address, address, false);
            if let Some(debug_info) = module.debug_info() {
                debug_info.callee(address);
                debug_info.tail_calls(address);
                debug_info.variable_declaration(address);
            }
        }
    }
}

/// Requests to each tool that the program stands in for.
pub fn stand_in(data: &[u8]) {
    let app = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/matrix/gcc-O2-pie/app");
    let tools: [&[&str]; 3] = [
        &["llvm-symbolizer"],
        &["llvm-symbolizer", "--output-style=JSON", "--obj", app],
        &["addr2line", "-fiCa", "-e", app],
    ];
    let Some((choice, requests)) = data.split_first() else { return };
    let replies = standin::replies(tools[usize::from(*choice) % tools.len()], requests);
    assert!(replies.is_some_and(|replies| requests.is_empty() || replies.ends_with(b"\n")));
}
