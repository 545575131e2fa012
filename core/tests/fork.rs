//! Apart from the other tests, because a fork is noted for the whole process.
#![cfg(feature = "host")]

use std::time::Duration;

use caudao::host::{Command, Engine, note_fork};
use caudao::{ManualClock, Options, Outcome, State};

#[test]
fn a_child_forgets_the_threads_that_did_not_survive() {
    let (clock, second) = (ManualClock::new(), Duration::from_secs(1));
    let options = Options::new().max_concurrent(1).slow_call(second).clock(clock.clone());
    let [closed, on_trial] = [(); 2].map(|()| Engine::<()>::new("db", &options).unwrap());
    let lost = closed.admit().unwrap();
    on_trial.command(Command::Trip);
    on_trial.command(Command::EndOpenPeriod);
    on_trial.admit().unwrap();
    assert!(on_trial.begin_dispatch());

    note_fork();
    clock.advance(second);
    assert!(on_trial.begin_dispatch());
    on_trial.succeed(on_trial.admit().unwrap());
    assert_eq!(on_trial.state(), State::Closed);

    // The call of the thread that forked may still report, and has no slot to give back.
    closed.admit().unwrap();
    closed.finish(lost, Outcome::Ignore.into(), Default::default(), || None);
    assert!(closed.admit().is_err());
    assert_eq!(closed.stats().slow, 0);
}
