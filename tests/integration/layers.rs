//! The rules that `docs/architecture.md` states about the source hold.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each file's path under `src/`, with its code: no comments and no unit tests.
fn sources() -> Vec<(String, String)> {
    let (root, comment) = (project().join("src"), Regex::new("//.*").unwrap());
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |path: std::path::PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        (name, comment.replace_all(code, "").into_owned())
    };
    paths.filter(|path| path.is_file()).map(source).collect()
}

#[test]
fn each_folder_imports_only_what_the_table_allows() {
    let page = fs::read_to_string(project().join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `([a-z/]+/)` \|[^|]*\|([^|]*)\|$").unwrap();
    let rows: Vec<[&str; 2]> = row.captures_iter(&page).map(|row| row.extract().1).collect();
    let row_of = |path: &str| {
        let around = rows.iter().filter(|[folder, _]| path.starts_with(folder));
        *around.max_by_key(|[folder, _]| folder.len()).expect(path)
    };
    let import = Regex::new(r"\bcrate::([\w:]+)").unwrap();
    for (name, code) in sources().iter().filter(|(name, _)| name.contains('/')) {
        let [folder, allowed] = row_of(name);
        for found in import.captures_iter(code) {
            let [used, _] = row_of(&(found[1].replace("::", "/") + "/"));
            // A folder is listed by its own name, or by that of the folder around it.
            let is_listed = used.split('/').any(|part| allowed.contains(&format!("`{part}`")));
            let is_allowed = used.starts_with(folder)
                || ["util/", "model/"].contains(&used)
                || is_listed
                || allowed.contains("all of the above");
            assert!(is_allowed && (folder, used) != ("util/", "model/"), "{name} uses {used}");
        }
    }
}

#[test]
fn the_files_of_a_folder_import_each_other_in_no_circle() {
    let mut files = sources();
    files.retain(|(name, _)| !name.ends_with("mod.rs"));
    let uses = |(user, code): &(String, String), (used, _): &(String, String)| {
        let (used, user) = (Path::new(used), Path::new(user));
        let stem = used.file_stem().unwrap().to_str().unwrap();
        let whole = used.with_extension("").to_str().unwrap().replace('/', "::");
        used.parent() == user.parent()
            && used != user
            && [format!("super::{stem}::"), format!("crate::{whole}::")]
                .iter()
                .any(|path| code.contains(path))
    };
    // Taking away the files that import none of the rest leaves only circles, and what uses them.
    loop {
        let (users, rest): (Vec<_>, Vec<_>) =
            files.iter().cloned().partition(|user| files.iter().any(|used| uses(user, used)));
        files = users;
        if rest.is_empty() {
            break;
        }
    }
    assert_eq!(files.iter().map(|(name, _)| name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn only_the_program_prints_or_touches_the_process() {
    let effect = Regex::new(
        r"\b(e?print(ln)?!|std(in|out|err)\(\)|set_hook|process::exit|forget\(|::leak\()",
    );
    let effect = effect.unwrap();
    for (name, code) in sources().iter().filter(|(name, _)| !name.starts_with("cli/")) {
        assert_eq!(effect.find(code).map(|found| found.as_str()), None, "{name}");
    }
}

#[test]
fn no_two_types_have_one_name() {
    let definition =
        Regex::new(r"(?m)^\s*(?:pub(?:\(\w+\))? )?(?:struct|enum|trait) (\w+)").unwrap();
    let mut homes = BTreeMap::new();
    for (name, code) in sources() {
        for found in definition.captures_iter(&code) {
            let earlier = homes.insert(found[1].to_owned(), name.clone());
            // One file may define a type once for each kind of host.
            assert!(
                earlier.as_ref().is_none_or(|it| *it == name),
                "{} is in {name} and {earlier:?}",
                &found[1]
            );
        }
    }
    assert!(homes.len() > 200);
}
