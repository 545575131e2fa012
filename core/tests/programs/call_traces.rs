//! Random cases in the form of `tests/calls`, with the reference host's answers.

#[path = "../wrappers/reference.rs"]
mod reference;

use fastrand::Rng;
use reference::Reference;
use serde_json::{Value, json};

const STEPS: usize = 12;
const TAGS: [&str; 8] = ["a", "404", "429", "outer", "b", "503", "a<404<503", "poison"];

fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}

fn random_hooks(rng: &mut Rng) -> Value {
    let mut hooks = json!({});
    for hook in ["ignore_on", "success_on", "failure_on", "failure_on_result"] {
        if rng.u8(..3) == 0 {
            hooks[hook] = TAGS[..4].iter().copied().filter(|_| rng.bool()).collect();
        }
    }
    match rng.u8(..6) {
        0 => hooks["retry_after"] = "throws".into(),
        1 => hooks["retry_after"] = 20.into(),
        _ => {}
    }
    hooks
}

fn random_call(rng: &mut Rng, may_retry: bool) -> Value {
    // A timeout takes real time, so it is rare.
    let timeout = rng.u8(..100) == 0;
    let attempt = |_| match rng.u8(..12) {
        _ if timeout => "hangs".into(),
        0..4 => format!("returns:{}", pick(rng, TAGS)),
        4..10 => format!("throws:{}", pick(rng, TAGS)),
        10 => format!("rejected:{}", rng.u8(..3)),
        _ => "cancelled:0".into(),
    };
    let attempts = Vec::from_iter((0..4).map(attempt));
    let (retries, fallback) = (if may_retry { rng.u8(..4) } else { 0 }, rng.bool());
    json!({ "do": "call", "attempts": attempts, "retries": retries, "fallback": fallback, "timeout": timeout })
}

pub fn case(seed: u64) -> Value {
    let rng = &mut Rng::with_seed(seed);
    let options = match rng.u8(..4) {
        0 => json!({}),
        _ => {
            json!({
                "consecutive_failures": rng.u8(1..5), "probes": rng.u8(1..3),
                "shadow": rng.u8(..8) == 0, "count_throttling": rng.u8(..4) == 0,
            })
        }
    };
    let mut case = json!({ "name": format!("calls {seed}"), "style": seed, "options": options });
    // Rust has neither hooks nor streams.
    let suits_rust = rng.u8(..4) == 0;
    if !suits_rust {
        case["only"] = json!(["python", "node", "kotlin", "swift"]);
        case["hooks"] = random_hooks(rng);
    }
    // A retry would really wait for the hint.
    let may_retry = !case["hooks"]["retry_after"].is_number();
    let (mut host, mut steps) = (Reference::new(&case), Vec::new());
    for _ in 0..STEPS {
        let listener = pick(rng, ["a", "b", "c"]);
        let step = match rng.u8(..20) {
            0..3 if host.is_listening(listener) => {
                json!({ "do": "unlisten", "listener": listener })
            }
            0 => json!({ "do": "listen", "listener": listener }),
            1..3 => {
                let then = pick(rng, ["throws", "removes:a", "removes:c", "adds:d", "resets"]);
                json!({ "do": "listen", "listener": listener, "then": then })
            }
            3 => json!({ "do": pick(rng, ["trip", "reset"]) }),
            4..7 => json!({ "do": "advance", "seconds": pick(rng, [1, 3, 20]) }),
            7..9 if !suits_rust => {
                let (items, tag) = (rng.u8(..3), pick(rng, TAGS));
                let end = if items > 0 && rng.bool() { "is closed" } else { "ends" };
                let then = if rng.bool() { format!("throws:{tag}") } else { end.into() };
                json!({ "do": "stream", "items": items, "then": then })
            }
            9 => json!({ "do": pick(rng, ["expect", "heard"]) }),
            _ => random_call(rng, may_retry),
        };
        steps.push(host.run(&step));
    }
    steps.extend(["expect", "heard"].map(|check| host.run(&json!({ "do": check }))));
    case["steps"] = steps.into();
    case
}
