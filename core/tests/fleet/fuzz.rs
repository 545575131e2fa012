//! Records with a part swapped for something odd.

use serde_json::{Value, json};

pub fn rounds() -> u32 {
    if std::env::var_os("CAUDAO_STRESS").is_some() { 3000 } else { 60 }
}

pub fn mangle(value: &mut Value, rng: &mut fastrand::Rng) {
    let odd = json!([null, -1, 0, 0.5, u32::MAX, u64::MAX, i64::MIN, i64::MAX, 1e300, "", "half_open", "forced_open", [], [1], {"x": "y"}, true]);
    match value.as_object_mut().filter(|fields| !fields.is_empty() && rng.u8(..8) > 0) {
        Some(fields) => mangle(rng.choice(fields.values_mut()).unwrap(), rng),
        None => *value = rng.choice(odd.as_array().unwrap()).unwrap().clone(),
    }
}
