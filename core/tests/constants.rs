//! Each language's copy of the protocol's constants is current. `make constants` writes them.
#![cfg(feature = "host")]

use caudao::host::{Dialect, encoding, facts, lookup};

/// In each template, `NAME`, `TYPE`, `VALUE` and `DOC` are filled in.
struct Language {
    file: &'static str,
    dialect: Dialect,
    head: &'static str,
    /// The names of `u32` and `i64`.
    types: [&'static str; 2],
    constant: &'static str,
    filters: &'static str,
    filter: &'static str,
}

const LANGUAGES: [Language; 4] = [
    Language {
        file: "python/caudao/_constants.py",
        dialect: Dialect::Seconds,
        head: "# DOC\n# ruff: noqa: E501\n\nfrom typing import Final\n",
        types: ["", ""],
        constant: "\n# DOC\nNAME: Final = VALUE\n",
        filters: "\n# DOC\nFILTERS: Final = (\nVALUE)\n",
        filter: "    (\"NAME\", VALUE),\n",
    },
    Language {
        file: "node/src/constants.ts",
        dialect: Dialect::JavaScript,
        head: "// DOC\n",
        types: ["", ""],
        constant: "\n/** DOC */\nexport const NAME = VALUE\n",
        filters: "\n/** DOC */\nexport const FILTERS = [\nVALUE] as const\n",
        filter: "  ['NAME', VALUE],\n",
    },
    Language {
        file: "ffi/kotlin/src/main/kotlin/caudao/internal/Constants.kt",
        dialect: Dialect::Mobile,
        head: "// DOC\n@file:Suppress(\"ktlint\")\n\npackage caudao.internal\n",
        types: ["Int", "Long"],
        constant: "\n/** DOC */\ninternal const val NAME: TYPE = VALUE\n",
        filters: "\n/** DOC */\ninternal val FILTERS = listOf(\nVALUE)\n",
        filter: "    Triple(\"NAME\", VALUE),\n",
    },
    Language {
        file: "ffi/swift/Sources/Caudao/Constants.swift",
        dialect: Dialect::Mobile,
        head: "// DOC\n// swift-format-ignore-file\n",
        types: ["UInt32", "Int64"],
        constant: "\n/// DOC\nlet NAME: TYPE = VALUE\n",
        filters: "\n/// DOC\nlet FILTERS: [(name: String, matched: UInt32, missed: UInt32)] = [\nVALUE]\n",
        filter: "    (\"NAME\", VALUE),\n",
    },
];

fn render(language: &Language) -> String {
    let fill = |template: &str, [name, kind, value, doc]: [&str; 4]| {
        template
            .replace("NAME", name)
            .replace("TYPE", kind)
            .replace("VALUE", value)
            .replace("DOC", doc)
    };
    let mut text =
        fill(language.head, ["", "", "", "Generated from core/src/host by `make constants`."]);
    for (name, kind, value, doc) in
        [facts::CONSTANTS, lookup::CONSTANTS, encoding::CONSTANTS].concat()
    {
        let kind = language.types[usize::from(kind == "i64")];
        text += &fill(language.constant, [name, kind, &value.to_string(), doc.concat().trim()]);
    }
    let filters = facts::FILTERS.map(|(name, matched, missed)| {
        fill(
            language.filter,
            [&language.dialect.spell(name), "", &format!("{matched}, {missed}"), ""],
        )
    });
    let doc =
        "In the order to ask them: each filter's name, its flag for a match, and that for none.";
    text + &fill(language.filters, ["", "", &filters.concat(), doc])
}

#[test]
fn the_generated_constants_are_current() {
    for language in &LANGUAGES {
        let file = format!("{}/../{}", env!("CARGO_MANIFEST_DIR"), language.file);
        if std::env::var_os("CAUDAO_WRITE").is_some() {
            std::fs::write(&file, render(language)).unwrap();
        }
        assert!(std::fs::read_to_string(&file).unwrap() == render(language), "{file} is stale");
    }
}
