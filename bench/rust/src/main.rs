//! Times the Rust API beside its peers. With the argument `fleet`, it measures a fleet instead.

mod calls;
mod fleet;
mod floors;
mod layers;
mod registry;
#[allow(dead_code)]
#[path = "../../../core/tests/fleet/server.rs"]
mod server;
mod timing;

fn main() {
    timing::header();
    if std::env::args().any(|argument| argument == "fleet") {
        fleet::run();
    } else {
        calls::run();
        layers::run();
        floors::run();
        if timing::wants_group("registry") {
            registry::run();
        }
    }
}
