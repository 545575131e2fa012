//! Changes made by hand.

use caudao::host::Command;
use napi_derive::napi;

use crate::Handle;
use crate::options::Result;

#[napi(catch_unwind)]
pub fn command(engine: &Handle, name: String) -> Result<()> {
    engine.command(match name.as_str() {
        "trip" => Command::Trip,
        "forceOpen" => Command::ForceOpen,
        "forceClosed" => Command::ForceClosed,
        "reset" => Command::Reset,
        "renew" => Command::Renew,
        "tripByRate" => Command::TripByRate,
        "endOpenPeriod" => Command::EndOpenPeriod,
        _ => return Err(napi::Error::new("TypeError", "not a command")),
    });
    Ok(())
}

#[napi(catch_unwind)]
pub fn export_state(engine: &Handle) -> String {
    engine.export_state()
}

#[napi(catch_unwind)]
pub fn restore_state(engine: &Handle, text: String) -> Result<()> {
    engine.restore_state(&text).map_err(|error| napi::Error::new("RangeError", error))
}
