//! Minidumps of Linux and of Windows.

use std::path::Path;

use super::{BUILD, Morgue, POKE, addresses, field};
use crate::support::testdata;

const SAVE: &str = "process save-core --plugin-name=minidump --style=stack m";

#[test]
#[ignore = "needs lldb"]
fn a_minidump_of_linux_has_the_frames_that_lldb_finds() {
    let morgue = Morgue::after(BUILD);
    let by_lldb =
        morgue.judged(&format!("lldb --batch -o run -k bt -k '{SAVE}' -k quit app; mv app moved"));
    let traces = morgue.assert_crashed_in("moved m", POKE);
    assert!(by_lldb.contains(&addresses(&traces[0])), "{by_lldb:x?}");
    assert_eq!((traces.len(), &traces[0]["crash"]["kind"]), (3, &"SIGSEGV".into()));
}

#[test]
#[ignore = "needs lldb"]
fn breakpads_symbol_files_serve_in_place_of_the_binaries() {
    let (build, symbols) = (testdata("matrix/gcc-O2-pie"), testdata("symbols/pie"));
    let (build, symbols) = (build.display(), symbols.display());
    let morgue = Morgue::after(&format!(
        "mkdir build symbols; cp {build}/{{app,libwork.so}} build; chmod +x build/app; cp {symbols}/*.sym symbols
        LD_LIBRARY_PATH=build lldb --batch -o 'b fail' -o run -o '{SAVE}' -o bt build/app >lldb.log"
    ));
    let with_binaries = morgue.traces("m");
    morgue.shell("rm -r build");
    let traces = morgue.traces("symbols m");
    assert_eq!(addresses(&traces[0]), addresses(&with_binaries[0]));
    assert!(morgue.judged("cat lldb.log").contains(&addresses(&traces[0])));
    assert!(morgue.text("symbols m").contains("[cfi] in launch /src/matrix/app.c:15"));
}

#[test]
#[ignore = "needs Wine and MinGW"]
fn a_minidump_of_windows_is_unwound_with_the_build_that_ran() {
    let prefix = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci/hosts/wine");
    let build = "x86_64-w64-mingw32-gcc -g -O2 windows.c -ldbghelp";
    let morgue = Morgue::after(&format!(
        "{build} -o app.exe; WINEPREFIX={} WINEDEBUG=-all wine app.exe >/dev/null 2>&1
        mkdir other; {build} -O1 -o other/app.exe",
        prefix.display()
    ));
    let system = "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/{kernel32,ntdll}.dll";
    let chain = "windows_leaf windows_large windows_sized windows_main";
    let traces = morgue.assert_crashed_in(&format!("app.exe {system} app.dmp"), chain);
    assert_eq!(traces[0]["crash"]["kind"], "exception-0xc0000005");
    assert_eq!(field(&traces[0], "found_by")[1..], ["unwind_data"; 7]);
    assert!(field(&traces[0], "module")[7].ends_with("ntdll.dll"));
    assert_eq!(field(&morgue.traces("other app.dmp")[0], "reason"), ["wrong_build"]);
}
