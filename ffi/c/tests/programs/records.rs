//! Rewrites shared cases as the records of `records.h`, so that C's tests need no JSON library.
//! Its arguments are JSON files, and it writes to standard output.

use std::io::{self, BufWriter, Write};

use serde_json::Value;

/// An array or an object gives its length, and then its members under dotted keys.
fn write_field(out: &mut impl Write, key: &str, value: &Value) -> io::Result<()> {
    match value {
        Value::Array(items) => {
            write!(out, "{key}\0{}\0", items.len())?;
            (0..)
                .zip(items)
                .try_for_each(|(at, item)| write_field(out, &format!("{key}.{at}"), item))
        }
        Value::Object(members) => {
            write!(out, "{key}\0{}\0", members.len())?;
            members.iter().try_for_each(|(at, item)| write_field(out, &format!("{key}.{at}"), item))
        }
        Value::String(text) if text.contains('\0') => panic!("{key} has a NUL, so it is not for C"),
        Value::String(text) => write!(out, "{key}\0{text}\0"),
        _ => write!(out, "{key}\0{value}\0"),
    }
}

/// A scenario's steps are records of their own, which follow it.
fn write_record(out: &mut impl Write, case: &Value) -> io::Result<()> {
    let steps = case["steps"].as_array().map_or(&[][..], Vec::as_slice);
    for (key, value) in case.as_object().expect("a case is an object") {
        match key.as_str() {
            "steps" => write_field(out, key, &steps.len().into())?,
            _ => write_field(out, key, value)?,
        }
    }
    out.write_all(b"\0")?;
    steps.iter().try_for_each(|step| write_record(out, step))
}

fn main() -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for path in std::env::args().skip(1) {
        for case in serde_json::from_slice::<Vec<Value>>(&std::fs::read(path)?)? {
            if case["only"].as_array().is_none_or(|only| only.contains(&"c".into())) {
                write_record(&mut out, &case)?;
            }
        }
    }
    out.flush()
}
