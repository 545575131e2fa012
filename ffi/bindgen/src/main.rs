//! Runs uniffi's generator. It is a crate of its own so that it is only ever built in debug mode:
//! a release build takes minutes.

use std::fs;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use uniffi_bindgen::bindings::{GenerateOptions, TargetLanguage, generate_with_bindgen_paths};
use uniffi_bindgen::{BindgenPaths, BindgenPathsLayer};

const USAGE: &str = "usage: caudao-bindgen kotlin|swift UNSTRIPPED_LIBRARY OUTPUT_FOLDER";

/// Says where `uniffi.toml` is, which saves depending on `cargo metadata`.
struct ParentFolder;

impl BindgenPathsLayer for ParentFolder {
    fn get_crate_root(&self, _crate_name: &str) -> Option<Utf8PathBuf> {
        Utf8Path::new(env!("CARGO_MANIFEST_DIR")).parent().map(Utf8Path::to_owned)
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [language, library, folder] = arguments.as_slice() else { bail!(USAGE) };
    let language = match language.as_str() {
        "kotlin" => TargetLanguage::Kotlin,
        "swift" => TargetLanguage::Swift,
        _ => bail!(USAGE),
    };
    let mut paths = BindgenPaths::default();
    paths.add_layer(ParentFolder);
    let options = GenerateOptions {
        languages: vec![language],
        source: library.into(),
        out_dir: folder.into(),
        ..GenerateOptions::default()
    };
    generate_with_bindgen_paths(options, paths)?;

    if matches!(language, TargetLanguage::Kotlin) {
        let file = Utf8Path::new(folder).join("caudao/ffi/caudao_ffi.kt");
        let hidden: String = fs::read_to_string(&file)?.lines().map(made_internal).collect();
        let version = env!("CARGO_PKG_VERSION");
        fs::write(file, format!("{hidden}internal const val VERSION = \"{version}\"\n"))?;
    }
    Ok(())
}

/// uniffi has no setting for Kotlin's visibility. A declaration that this misses fails the Kotlin
/// build, which allows nothing to be public without saying so.
fn made_internal(line: &str) -> String {
    const DECLARATIONS: &[&str] =
        &["class ", "data ", "enum ", "inline ", "interface ", "object ", "open ", "sealed "];
    if let Some(declaration) = line.strip_prefix("public ") {
        format!("internal {declaration}\n")
    } else if DECLARATIONS.iter().any(|start| line.starts_with(start)) {
        format!("internal {line}\n")
    } else if line.starts_with("@file:Suppress(") {
        // Warnings fail the build, and this is not code that anyone could correct.
        line.replace('(', "(\"warnings\", ") + "\n"
    } else {
        // Top-level functions follow a comment or an annotation on their line.
        line.replace("*/ fun `", "*/ internal fun `").replace(") fun `", ") internal fun `") + "\n"
    }
}
