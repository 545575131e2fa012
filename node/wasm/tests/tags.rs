//! JavaScript's copy of the tags is current. `make constants` writes it.

use caudao_wasm::message::TAGS;

#[test]
fn the_generated_tags_are_current() {
    let lines = Vec::from_iter(TAGS.iter().map(|&tag| format!("  {tag:?} = {},\n", tag as u8)));
    let head = "// Generated from node/wasm/src/message.rs by `make constants`.";
    let text = format!("{head}\n\nexport enum Tag {{\n{}}}\n", lines.concat());
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../src/wasm/tags.ts");
    if std::env::var_os("CAUDAO_WRITE").is_some() {
        std::fs::write(file, &text).unwrap();
    }
    assert!(std::fs::read_to_string(file).unwrap() == text, "{file} is stale");
}
