//! Code that lies in no file's mapping.

use super::{BUILD, Morgue, addresses, field};

const LOADER: &str = "gcc -g -O2 loader.c -o loader";
const CHAIN: &str = "image_leaf image_large image_saving image_plain image_start loader";

#[test]
#[ignore = "needs gdb and elfutils"]
fn generated_code_is_left_by_its_frame_pointer() {
    let morgue = Morgue::after(&format!("{BUILD}; dump c ./app generated"));
    let traces = morgue.assert_crashed_in("c", "call_back main");
    assert_eq!(field(&traces[0], "found_by")[..3], ["registers", "frame_pointer", "cfi"]);
    assert!(morgue.eu_stack("c").contains(&addresses(&traces[0])));
}

#[test]
#[ignore = "needs gdb, elfutils and Java"]
fn a_jvm_is_unwound_through_its_interpreter() {
    let morgue = Morgue::after(
        "javac Crash.java 2>/dev/null
        GDB='handle SIGSEGV nostop pass' dump c java -Xmx8m -Xint -Xshare:off -XX:+UseSerialGC -XX:ReservedCodeCacheSize=4m Crash",
    );
    // The library unwinds without naming, which would take seconds where the JVM's debug file is installed.
    let symbolizer = trace_symbolizer::Symbolizer::builder().build().unwrap();
    let log = symbolizer.unwind_dump(morgue.0.path("c")).unwrap();
    assert!(log.contains("[frame_pointer]") && log.contains("[signal]"), "{log}");
    std::fs::write(morgue.0.path("log"), log).unwrap();
    assert_eq!(morgue.judged("cat log"), morgue.eu_stack("c"));
}

#[test]
#[ignore = "needs gdb"]
fn a_library_that_the_program_loads_itself_is_known_by_its_bytes() {
    let build = "gcc -g -O2 -fno-ipa-ra -fvisibility=hidden -shared -nostdlib -Wl,-estart image.c";
    let morgue = Morgue::after(&format!(
        "{LOADER}; mkdir ran other; {build} -o ran/image.so; {build} -O1 -o other/image.so
        dump c ./loader ran/image.so $(readelf -h ran/image.so | awk '/Entry/ {{ print $4 }}')"
    ));
    let traces = morgue.assert_crashed_in(". c", CHAIN);
    assert_eq!(field(&traces[0], "verified_by")[0], "code");
    assert!(!morgue.text("other c").contains("image"));
}

#[test]
#[ignore = "needs gdb"]
fn an_iree_kernel_is_named_from_its_module() {
    // This lays the kernel out as IREE's loader does. Its first load from memory then faults.
    let morgue = Morgue::after(&format!(
        "{LOADER}; mkdir models; mv kernel.vmfb models
        python3 -m zipfile -e models/kernel.vmfb unpacked; mv unpacked/*.so kernel.elf
        objcopy -O binary -j .text kernel.elf text; start=0x$(nm kernel.elf | awk '/ pick_/ {{ print $1 }}')
        [ $start != 0x ] || start=0x$(objdump -h kernel.elf | awk '$2 == \".text\" {{ print $4 }}')
        dd if=text of=flat bs=1 seek=$((start)) status=none; dump c ./loader flat $start"
    ));
    let traces = morgue.traces("models/kernel.vmfb c");
    let (frame, offset) = (&traces[0]["frames"][0], field(&traces[0], "offset")[0]);
    let by_binutils = morgue.shell(&format!("addr2line -fse kernel.elf {offset}; rm kernel.elf"));
    let symbol = &frame["symbols"][0];
    let shown =
        format!("pick_dispatch_0_elementwise\nmodule_pick_dispatch_0.mlir:{}\n", symbol["line"]);
    assert_eq!(by_binutils.text(), shown);
    assert_eq!(symbol["function"], "pick_dispatch_0_elementwise");
    // It is found in a folder too, beside other binaries.
    assert_eq!(
        morgue.assert_crashed_in(". c", "loader")[0]["frames"][0]["symbols"],
        frame["symbols"]
    );
}

#[test]
#[ignore = "needs clang, lld, gdb, qemu-user and a compiler for AArch64"]
fn windows_images_of_both_processors_are_unwound_with_their_own_data() {
    let morgue =
        Morgue::after(&format!("{LOADER}; aarch64-linux-gnu-gcc -g -O2 -static loader.c -o arm"));
    for (target, flags, dump) in [
        ("x86_64", "-O2", "dump c ./loader"),
        ("aarch64", "-O2", "arm_dump c arm"),
        ("aarch64", "-O0 -fno-omit-frame-pointer -mbranch-protection=pac-ret", "arm_dump c arm"),
    ] {
        morgue.shell(&format!(
            "clang --target={target}-windows-msvc -g -gcodeview {flags} -c image.c -o image.obj
            lld-link /debug /entry:start /subsystem:console /nodefaultlib /filealign:4096 image.obj
            {dump} $PWD/image.exe $(llvm-readobj -h image.exe | awk '/AddressOfEntryPoint/ {{ print $2 }}')"
        ));
        let traces = morgue.assert_crashed_in("image.exe loader arm c", CHAIN);
        assert_eq!(field(&traces[0], "found_by")[2..6], ["unwind_data"; 4], "{target} {flags}");
    }
}
