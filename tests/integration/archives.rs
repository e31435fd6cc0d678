//! Binaries, debug files and logs inside archives and packages, each made by its real tool.

use std::fs;

use crate::support::{UAF, Workshop, downloaded, expected_places, places_in_text, read, testdata};

/// `crash.log` is a report of `tree/usr/bin/uaf`. `deb` and `rpm` pack a folder as those tools do.
const PRELUDE: &str = r#"
export TMPDIR=$PWD/temporary
deb() {
    mkdir -p "$1/DEBIAN"
    printf 'Package: uaf\nVersion: 1\nArchitecture: amd64\nMaintainer: none\nDescription: none\n' >"$1/DEBIAN/control"
    dpkg-deb -Z"${3:-xz}" --build "$1" "$2" >/dev/null
}
rpm() {
    printf 'Name: uaf\nVersion: 1\nRelease: 1\nSummary: none\nLicense: MIT\n%%description\n%%install\ncp -a %s/usr %%{buildroot}\n%%files\n/usr\n' "$PWD/$1" >uaf.spec
    rpmbuild --quiet -bb uaf.spec -D "_topdir $PWD/top" -D "_binary_payload $3" -D '__os_install_post %{nil}' 2>/dev/null
    mv top/RPMS/*/*.rpm "$2"
}
"#;

fn workshop(script: &str) -> Workshop {
    let workshop = Workshop::with("sanitizers");
    let fixtures = testdata("sanitizers/clang");
    workshop.shell(&format!(
        "mkdir temporary; install -D {0}/uaf tree/usr/bin/uaf; cp {0}/uaf.offline.log crash.log\n{PRELUDE}{script}",
        fixtures.display()
    ));
    workshop
}

/// What is said when `operands` resolve nothing of the program, and the log still goes through.
#[track_caller]
fn refusal(workshop: &Workshop, operands: &str) -> String {
    let output = workshop.shell(&format!("symbolize --sysroot temporary {operands} <crash.log"));
    assert_eq!(places_in_text("sanitizers", output.text()), [""; 0], "{operands}");
    assert!(output.text().contains("/ci/build/clang/uaf+0x"));
    output.stderr
}

#[test]
#[ignore = "needs zip, xz, zstd, dpkg-deb and rpmbuild"]
fn every_kind_serves_as_an_operand_and_in_a_folder_and_leaves_nothing_behind() {
    let workshop = workshop(
        r#"mkdir all
        long=tree/$(printf 'long%.0s' {1..40}); mkdir "$long"; ln tree/usr/bin/uaf "$long/uaf"
        zip -qr all/a.zip tree; zip -0qr all/stored.whl tree; zip -qr - tree | cat >all/streamed.zip
        tar -cf all/a.tar tree; tar -czf all/a.tgz tree; tar -cJf all/a.tar.xz tree
        tar --zstd --format=pax -cf all/a.tar.zst tree
        for z in gzip xz zstd none; do deb tree all/$z.deb $z; done; cp all/xz.deb all/a.ddeb
        rpm tree all/gzip.rpm w6.gzdio; rpm tree all/xz.rpm w2.xzdio; rpm tree all/zstd.rpm w3.zstdio
        zip -qj all/artifact.zip all/a.tgz; zip -qj all/a.conda all/a.tar.zst
        tar -czf all/packages.tar.gz all/xz.deb; tar -cf all/zips.tar all/artifact.zip
        install -D all/a.tgz blobs/sha256/$(sha256sum <all/a.tgz | cut -c1-64); tar -cf all/image.tar blobs
        for z in gzip xz zstd; do $z -qc tree/usr/bin/uaf >all/uaf.$z; done
        mv all/uaf.gzip all/uaf.gz; mv all/uaf.zstd all/uaf.zst; tar -cf all/single.tar all/uaf.xz"#,
    );
    let listing = || workshop.shell("find . -path ./alone -prune -o -print | sort").stdout;
    let before = listing();
    let archives: Vec<_> = fs::read_dir(workshop.path("all")).unwrap().collect();
    assert_eq!(archives.len(), 24);
    for name in archives.into_iter().map(|it| it.unwrap().file_name().into_string().unwrap()) {
        eprintln!("{name}");
        workshop.shell(&format!("rm -rf alone; mkdir alone; cp all/{name} alone"));
        for operand in [&format!("all/{name}"), "alone"] {
            let script = format!("TMPDIR=$PWD/temporary symbolize {operand} crash.log");
            let shown = places_in_text("sanitizers", workshop.shell(&script).text());
            assert!(!shown.is_empty(), "{operand}");
            workshop.assert_resolves(&format!("{operand} crash.log"), UAF);
        }
    }
    assert_eq!(listing(), before);
}

#[test]
#[ignore = "needs objcopy, dpkg-deb and rpmbuild"]
fn one_package_has_the_program_and_another_its_debug_file() {
    let workshop = workshop(
        r#"id=$(readelf -n tree/usr/bin/uaf | awk '/Build ID/ { print $3 }')
        file=debug/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug; mkdir -p "${file%/*}" both
        objcopy --only-keep-debug --compress-debug-sections tree/usr/bin/uaf "$file"
        strip tree/usr/bin/uaf; deb tree both/uaf.deb; deb debug both/uaf-dbgsym.ddeb
        mv "$file" debug/usr/lib/debug/uaf-1-1.x86_64.debug; ln -s ../../uaf-1-1.x86_64.debug "$file"
        rpm debug debuginfo.rpm w3.zstdio
        sed 's/ (BuildId: .*//' crash.log >no-id.log"#,
    );
    for operands in ["both", "both/*", "tree both/*.ddeb", "both/uaf.deb debuginfo.rpm"] {
        for log in ["crash.log", "no-id.log"] {
            workshop.assert_resolves(&format!("{operands} {log}"), UAF);
        }
    }
    workshop.assert_resolves("debuginfo.rpm crash.log", UAF);
    assert_eq!(workshop.places("both/uaf.deb crash.log"), [""; 0]);
}

#[test]
fn an_archive_is_opened_only_when_a_frame_needs_it_and_last() {
    let workshop = workshop("tar -czf tree/old.tgz tree/usr; tar -czf a.tgz tree/usr");
    let opens = |arguments: &str| {
        let said = workshop.shell(&format!("symbolize --explain {arguments}")).stderr;
        said.contains("opened as an archive")
    };
    assert!(opens("a.tgz crash.log"));
    assert!(!opens("a.tgz uaf.c"));
    assert!(!opens("tree crash.log"));
}

#[test]
fn a_renamed_member_is_found_by_its_id_and_another_build_is_refused() {
    let other = testdata("matrix/gcc-O2-pie/app");
    let workshop = workshop(&format!(
        "mv tree/usr/bin/uaf server-1.2; tar -czf renamed.tgz server-1.2; cp {} uaf; tar -czf other.tgz uaf; rm uaf",
        other.display()
    ));
    workshop.assert_resolves("renamed.tgz crash.log", UAF);
    let said = refusal(&workshop, "other.tgz");
    assert!(said.contains("other.tgz!/uaf has build id"), "{said}");
}

#[test]
fn a_members_name_is_never_written_to() {
    let workshop = workshop(
        r#"mkdir -p in/deep
        tar -cPf in/deep/up.tar --transform 's,^tree/usr/bin,../..,' tree/usr/bin/uaf
        tar -cPf in/deep/root.tar --transform "s,^tree/usr/bin,$PWD," tree/usr/bin/uaf
        ln -s "$PWD/tree/usr/bin/uaf" uaf; tar -cf link.tar uaf; rm uaf"#,
    );
    for archive in ["in/deep/up.tar", "in/deep/root.tar"] {
        workshop.assert_resolves(&format!("{archive} crash.log"), UAF);
        assert!(!workshop.path("uaf").exists());
    }
    // Nor does a link lead out of its archive.
    refusal(&workshop, "link.tar");
}

#[test]
#[ignore = "needs zip, zstd, dpkg-deb and rpmbuild"]
fn what_is_damaged_or_past_a_limit_is_refused_by_name() {
    let workshop = workshop(
        r#"# What a changed byte does to compressed data depends on the times in it.
        find tree -exec touch -d @1000000000 {} +
        zip -qr a.zip tree; tar -czf a.tgz tree; tar -cf a.tar tree; tar -cJf a.txz tree
        deb tree a.deb; rpm tree a.rpm w6.gzdio
        for kind in zip tgz tar deb rpm; do head -c $(($(stat -c %s a.$kind) * 2 / 3)) a.$kind >cut.$kind; done
        flip() { cp "$1" "$2"; printf 'XXXX' | dd of="$2" bs=1 seek="$3" conv=notrunc status=none; }
        for kind in zip tgz txz deb; do flip a.$kind flipped.$kind 3000; done
        flip a.tar header.tar 660; gzip <header.tar >header.tgz; head -c 700 a.tar >within.tar
        zip -qrP secret locked.zip tree
        cp a.tgz 1.tgz; for n in 2 3 4 5 6; do tar -czf $n.tgz $((n - 1)).tgz; done
        truncate -s 400M zeros; tar --zstd -cf bomb.tar.zst zeros tree
        cat tree/usr/bin/uaf zeros | zstd -q >uaf.zst"#,
    );
    for (archive, problem) in [
        ("cut.zip", "damaged"),
        ("cut.tgz", "cut short"),
        ("cut.tar", "cut short"),
        ("cut.deb", "cut short"),
        ("cut.rpm", "cut short"),
        ("flipped.zip", "damaged"),
        ("flipped.tgz", "damaged"),
        ("flipped.txz", "damaged"),
        ("flipped.deb", "damaged"),
        ("header.tar", "damaged"),
        ("header.tgz", "damaged"),
        ("within.tar", "cut short"),
        ("locked.zip", "encrypted"),
        ("6.tgz", "limit of 5 archives"),
        ("bomb.tar.zst", "more than the limit"),
        ("uaf.zst", "more than the limit"),
    ] {
        let said = refusal(&workshop, archive);
        assert!(!said.contains("held none"), "{said}");
        let names_it = |line: &str| line.contains(archive) && line.contains(problem);
        assert!(said.lines().any(names_it), "{archive}: {said}");
    }
    workshop.assert_resolves("5.tgz crash.log", UAF);
    workshop.assert_resolves("cut.tgz a.zip crash.log", UAF);
}

#[test]
#[ignore = "needs bsdtar, Python, xz and zstd"]
fn what_tar_unpacks_is_read() {
    let workshop = workshop(
        r#"mkdir all
        python3 - <<'E'
import io, tarfile
with tarfile.open("all/pax-size.tar", "w", format=tarfile.PAX_FORMAT) as tar:
    for name, data in ("first", b"x" * 2000), ("uaf", open("tree/usr/bin/uaf", "rb").read()):
        info = tarfile.TarInfo(name)
        info.pax_headers = {"size": str(len(data))}
        tar.addfile(info)
        tar.fileobj.write(data + bytes(-len(data) % 512))
        tar.offset = tar.fileobj.tell()
E
        for z in gzip xz zstd; do { tar -c tree | $z; head -c 4097 /dev/zero; } >all/padded.$z; done
        tar -c tree | zstd -q --long=31 >all/long.tar.zst; tar -c tree | pzstd -q >all/parallel.tar.zst
        # The disk is never unpacked, and the program has more holes than fit into one header.
        truncate -s 100G tree/disk; echo end >>tree/disk
        for n in {1..30}; do truncate -s +64K tree/usr/bin/uaf; echo data >>tree/usr/bin/uaf; done
        tar -S -cf all/gnu.tar tree; bsdtar -czf - tree >all/bsd.tgz
        for v in 0.0 0.1 1.0; do tar -S --format=pax --sparse-version=$v -cf all/pax-$v.tar tree; done
        tar -xOf all/pax-size.tar uaf | cmp -n 9000 - tree/usr/bin/uaf"#,
    );
    let archives: Vec<_> = fs::read_dir(workshop.path("all")).unwrap().collect();
    assert_eq!(archives.len(), 11);
    for archive in archives {
        workshop.assert_resolves(&format!("{} crash.log", archive.unwrap().path().display()), UAF);
    }
}

#[test]
#[ignore = "needs GNU tar, and a file system with holes"]
fn a_sparse_log_comes_out_with_its_holes() {
    let workshop = workshop(
        r#"seq 2000 >log; for n in {1..9}; do truncate -s +20K log; seq 99 >>log; done; truncate -s +20K log
        for format in gnu 'pax --sparse-version='{0.0,0.1,1.0}; do
            tar -S --format=$format -cf logs.tar log; symbolize --logs logs.tar | cmp - log
        done"#,
    );
    let size = |name| workshop.path(name).metadata().unwrap().len();
    assert!(size("logs.tar") < size("log") / 2, "this file system has no holes");
}

#[test]
fn a_header_past_the_limit_is_refused() {
    let workshop = workshop("");
    let mut archive = tar::Builder::new(fs::File::create(workshop.path("long.tar")).unwrap());
    archive.append_pax_extensions([("comment", &vec![b'x'; 65 << 20][..])]).unwrap();
    archive.append_path_with_name(workshop.path("tree/usr/bin/uaf"), "uaf").unwrap();
    archive.finish().unwrap();
    assert!(refusal(&workshop, "long.tar").contains("longer than the limit"));
}

#[test]
fn a_download_that_stopped_early_does_not_cost_the_log() {
    let workshop =
        workshop("tar -cf whole.tar tree; : >none.zip; head -c 300 whole.tar >short.tar");
    let packed = zstd::encode_all(fs::File::open(workshop.path("whole.tar")).unwrap(), 0).unwrap();
    for name in ["cut.tar.zst", "artifact"] {
        fs::write(workshop.path(name), &packed[..packed.len() / 2]).unwrap();
    }
    for (name, problem) in
        [("cut.tar.zst", "cut short"), ("short.tar", "cut short"), ("none.zip", "empty")]
    {
        let said = refusal(&workshop, name);
        assert!(said.lines().any(|it| it.contains(name) && it.contains(problem)), "{said}");
    }
    // Nothing shows whether this one was a log, so it is an error too.
    let output = workshop.try_shell("symbolize artifact <crash.log");
    assert!(output.code == Some(2) && output.stderr.contains("artifact"), "{}", output.stderr);
    assert!(output.text().contains("/ci/build/clang/uaf+0x"));
}

#[test]
#[ignore = "needs rpm and rpmbuild"]
fn an_rpm_that_does_not_match_its_digest_is_refused() {
    let workshop = workshop("rpm tree new.rpm w.ufdio");
    let new = fs::read(workshop.path("new.rpm")).unwrap();
    let place_of = |bytes: &[u8]| bstr::ByteSlice::find(&new[..], bytes).unwrap();
    // An old package is made by hiding the tags of the newer digests, and taking the old one again.
    let mut old = new.clone();
    for tag in [5092_u32, 5097] {
        old[place_of(&[tag.to_be_bytes(), 8_u32.to_be_bytes()].concat())] = 0x7f;
    }
    let header = bstr::ByteSlice::find_iter(&new[..], b"\x8e\xad\xe8\x01").nth(1).unwrap();
    let md5 = |package: &[u8]| <md5::Md5 as md5::Digest>::digest(&package[header..]);
    let sum = md5(&old);
    old[place_of(&md5(&new))..][..16].copy_from_slice(&sum);
    for mut package in [old, new.clone()] {
        fs::write(workshop.path("a.rpm"), &package).unwrap();
        workshop.assert_resolves("a.rpm crash.log", UAF);
        package[place_of(b"uaf.c\0")] = b'x';
        fs::write(workshop.path("a.rpm"), &package).unwrap();
        assert!(refusal(&workshop, "a.rpm").contains("do not match their digest"));
    }
    workshop.shell("rpm -K new.rpm");
    assert_ne!(workshop.try_shell("rpm -K a.rpm").code, Some(0));
}

#[test]
#[ignore = "needs gdb, umoci and skopeo"]
fn a_later_layer_of_an_image_replaces_an_earlier_ones_file() {
    let workshop = Workshop::with("producers");
    // The old build has the same code on other lines, so that nothing else can tell the two apart.
    workshop.shell(
        r#"echo 'void run(void *); int main(void) { run(0); return 1; }' >start.c
        gcc -g -O1 -no-pie chain.c start.c -o new; strip new -o app
        mkdir earlier; (echo; cat chain.c) >earlier/chain.c; gcc -g -O1 -no-pie earlier/chain.c start.c -o old
        gdb -nx -batch -ex run -ex bt -ex 'info proc mappings' ./app >crash.log 2>&1; mv app stripped"#,
    );
    let expected = workshop.places("--module app=new crash.log");
    assert!(expected.contains(&expected_places("producers", "work_calls_load")[0]));
    assert_ne!(workshop.places("--module app=old crash.log"), expected);
    for steps in [
        "add old /srv/app; add new /srv/app",
        "add old /opt/v1/app; add new /srv/app; add --whiteout /opt",
        "add old /srv/v1/app; mkdir -p only; cp new only/app; add --opaque only /srv",
        "add old /srv/app; add new /srv/app; add stripped /srv/app",
    ] {
        workshop.shell(&format!(
            r#"rm -rf oci saved *.tar; add() {{ umoci insert --rootless --image oci:a "$@"; }}
            umoci init --layout oci; umoci new --image oci:a; {steps}; umoci gc --layout oci
            tar -C oci -cf oci.tar .; skopeo --insecure-policy copy -q oci:oci:a docker-archive:docker.tar
            mkdir saved; tar -C saved -xf docker.tar"#
        ));
        for image in ["oci", "oci.tar", "saved", "docker.tar"] {
            assert_eq!(
                workshop.places(&format!("{image} crash.log")),
                expected,
                "{image}: {steps}"
            );
        }
    }
}

#[test]
fn archives_that_only_lie_in_a_folder_are_searched_within_a_bound() {
    let workshop = workshop(
        "mkdir many; tar -czf many/large.tgz tree; tar -czf small uaf.c
        for n in {1..200}; do ln small many/$n.tgz; done",
    );
    let said = refusal(&workshop, "many");
    assert!(said.contains("many/large.tgz") && said.contains("as an operand"), "{said}");
    workshop.assert_resolves("many many/large.tgz crash.log", UAF);
}

#[test]
#[ignore = "needs xz and zip"]
fn a_compressed_kernel_module_and_a_library_in_an_apk_are_found() {
    let workshop = Workshop::with("producers");
    workshop.shell(&format!(
        r"cp -r {0}/kernel {0}/android {0}/logs .; mkdir plain; cp kernel/* plain; xz kernel/demo.ko
        install -D android/libchain.so lib/arm64-v8a/libchain.so; zip -0qr base.apk lib
        sed 's,/lib/arm64/libchain.so,/base.apk!libchain.so (offset 0x4000),' logs/android-tombstone.log >apk.log",
        testdata("producers").display()
    ));
    let unpacked = workshop.places("plain logs/kernel.log");
    assert!(unpacked.len() > 3);
    assert_eq!(workshop.places("kernel logs/kernel.log"), unpacked);
    for operand in ["base.apk", "android"] {
        workshop.assert_resolves(
            &format!("{operand} apk.log"),
            "poke_faults fail_calls_poke require_calls_fail<check_calls_require<parse_calls_check \
            load_calls_parse work_calls_load run_calls_work",
        );
    }
}

#[test]
#[ignore = "needs auditwheel and patchelf"]
fn a_library_that_auditwheel_has_renamed_is_found_in_the_wheel_and_in_the_build() {
    let workshop = Workshop::with("producers");
    workshop.shell(&format!(
        r#"mkdir -p build wheel/demo-1.dist-info
        gcc -g -O1 -shared -fPIC -Wl,-soname,libdep.so.1 chain.c -o build/libdep.so.1
        echo 'void run(void *); int enter(void) {{ run(0); return 1; }}' | gcc -shared -fPIC -x c - -x none build/libdep.so.1 -o wheel/demo.so
        cd wheel/demo-1.dist-info
        printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1\n' >METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n' >WHEEL
        printf 'demo.so,,\ndemo-1.dist-info/RECORD,,\n' >RECORD
        cd ..; zip -qr ../demo-1-py3-none-linux_x86_64.whl .; cd ..
        LD_LIBRARY_PATH=$PWD/build {} repair --plat manylinux_2_34_x86_64 demo-1-*.whl
        python3 -m zipfile --extract wheelhouse/*.whl site
        echo 'int enter(void); int main(void) {{ return enter(); }}' | gcc -x c - -x none "$PWD/site/demo.so" -o host
        gdb -nx -batch -ex run -ex 'python
frame = gdb.newest_frame()
while frame:
    if frame.type() == gdb.NORMAL_FRAME: print(f"{{gdb.solib_name(frame.pc())}}() [{{frame.pc():#x}}]")
    frame = frame.older()' ./host 2>&1 | grep '^/.*() \[' >crash.log
        grep -q 'libdep-[0-9a-f]\{{8\}}.so.1' crash.log; rm -r site"#,
        downloaded("python/bin/auditwheel").display()
    ));
    for operand in ["wheelhouse/*.whl", "build"] {
        workshop.assert_resolves(
            &format!("{operand} --pc-type returns crash.log"),
            "load_calls_parse work_calls_load run_calls_work",
        );
    }
}

#[test]
#[ignore = "needs gdb, llvm-symbolizer, and Debian's packages from .ci/packages.sh"]
fn debians_own_packages_serve_a_real_trace() {
    let workshop = Workshop::with("gate");
    let packages = testdata("../target/ci/packages");
    let by_llvm = workshop.shell(
        r#"strip /usr/bin/python3.11 -o python3.11
        PYTHONHOME=/usr gdb -nx -batch -iex 'set debug-file-directory none' -ex 'break getppid' -ex run -ex bt \
            -ex 'info proc mappings' --args ./python3.11 -c 'import os; sorted([1], key=lambda _: os.getppid())' >crash.log
        rm python3.11
        for pc in $(grep '^#' crash.log | grep -o 0x0000000000......); do echo $((pc - 1)); done |
            llvm-symbolizer --no-debuginfod --basenames --obj /usr/bin/python3.11"#,
    );
    let place = regex::Regex::new(r"(?m)^(\w+\.[ch]:\d+):\d+$").unwrap();
    let expected: Vec<_> = place.captures_iter(by_llvm.text()).map(|it| it[1].to_owned()).collect();
    let script = format!("symbolize --explain {}/*.deb crash.log", packages.display());
    let ours = workshop.shell(&script);
    assert!(ours.stderr.contains(".deb!/usr/lib/debug/.build-id/"), "{}", ours.stderr);
    let missing: Vec<_> = expected.iter().filter(|it| !ours.text().contains(*it)).collect();
    assert!(expected.len() > 15 && missing.is_empty(), "{missing:?}\n{}", ours.text());
}

#[test]
fn logs_are_read_from_folders_and_archives_and_named_in_reports() {
    let workshop = workshop(
        "mkdir -p run/a/b; cp crash.log run/a/b/one; gzip -c crash.log >run/two.log.gz; cp -r tree run
        head -c 3000 run/two.log.gz | tail -c +20 >run/noise.bin; echo fine >run/quiet.txt
        tar -czf run.tgz run; tar -cf run/inner.tar crash.log",
    );
    let named = |arguments: &str| {
        let output = workshop.shell(&format!("symbolize --format json {arguments}"));
        assert_eq!(output.frames_in("/uaf")[0]["reason"], serde_json::Value::Null);
        let traces = output.json();
        let mut logs: Vec<_> =
            traces.iter().map(|it| it["log"].as_str().unwrap().to_owned()).collect();
        logs.dedup();
        logs.sort();
        logs
    };
    assert_eq!(named("--logs run"), ["run/a/b/one", "run/inner.tar!/crash.log", "run/two.log.gz"]);
    assert_eq!(named("--logs run.tgz"), ["run.tgz!/run/a/b/one", "run.tgz!/run/two.log.gz"]);
    assert_eq!(workshop.shell("symbolize run").text(), "");

    let refused = workshop.try_shell("cp run.tgz copy; symbolize -i --logs run.tgz");
    assert!(refused.code == Some(2) && refused.stderr.contains("run.tgz"), "{}", refused.stderr);
    workshop.shell("cmp run.tgz copy; cp -r run before; symbolize -i --logs run");
    let changed = workshop.shell("diff -rq before run | cut -d' ' -f4");
    assert_eq!(changed.text(), "run/a/b/one\nrun/two.log.gz\n");
    let rewritten = workshop.shell("zcat run/two.log.gz | cmp - run/a/b/one; cat run/a/b/one");
    assert_ne!(rewritten.text(), read("sanitizers/clang/uaf.offline.log"));
    assert!(rewritten.text().contains(&expected_places("sanitizers", "uaf_peek")[0]));
}
