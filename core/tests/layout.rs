//! Inside the core, imports point one way.

use std::path::{Path, PathBuf};

/// Each module may use only those before it.
const ORDER: &str = "sync ticket number clock state verdict explanation stats http options \
    machine saved engine fleet host api cli";

fn files(path: PathBuf) -> Vec<PathBuf> {
    match std::fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn each_module_uses_only_those_beneath_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let place = |name: &str| ORDER.split(' ').position(|module| module == name);
    for file in files(root.clone()) {
        let top = Path::new(file.strip_prefix(&root).unwrap().iter().next().unwrap());
        let module = top.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let used = path.split(|letter: char| !letter.is_alphanumeric()).next().unwrap();
            let is_beneath = place(used).is_some() && place(used) <= place(module);
            assert!(is_beneath, "{} uses crate::{path}", file.display());
        }
    }
}
