//! Which paths avoid the lock. Results are the same either way, so only a look inside can tell.

use std::collections::HashSet;
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use super::stripes::{Counter::Results, Stripes, Tag};
use super::{Command, Engine, thread_index};
use crate::options::Options;

const HOUR: Duration = Duration::from_secs(3600);

/// Runs `work` once to ready this thread's counter, and again while another thread has the lock.
#[track_caller]
fn takes_no_lock(engine: &Engine<()>, work: impl Fn()) {
    work();
    let (locked, (finish, finished)) = (&Barrier::new(2), mpsc::channel());
    thread::scope(|scope| {
        let holder = scope.spawn(move || {
            let _lock = engine.inner.lock();
            locked.wait();
            finished.recv_timeout(Duration::from_secs(5))
        });
        locked.wait();
        work();
        let _ = finish.send(());
        assert!(holder.join().unwrap().is_ok());
    });
}

#[test]
fn healthy_calls_answers_and_rejections_take_no_lock() {
    let engine = Engine::<()>::new("db", &Options::new().open_for(HOUR)).unwrap();
    takes_no_lock(&engine, || engine.succeed(engine.answered(engine.admit().unwrap())));
    takes_no_lock(&engine, || engine.dispatch(|_| ()));

    engine.command(Command::Trip);
    engine.dispatch(drop);
    takes_no_lock(&engine, || assert!(engine.admit().unwrap_err().retry_after() > Some(HOUR / 2)));
    assert_eq!((engine.stats().successes, engine.stats().rejected), (2, 2));
}

#[test]
fn a_second_answer_takes_no_lock() {
    let engine = Engine::<()>::new("db", &Options::new().slow_call(HOUR)).unwrap();
    let ticket = engine.answered(engine.admit().unwrap());
    takes_no_lock(&engine, || assert_eq!(engine.answered(ticket), ticket));
}

fn indices_of(threads: usize) -> HashSet<u64> {
    let all_running = Barrier::new(threads);
    let sit = || {
        let index = thread_index::assign();
        all_running.wait();
        assert_eq!((thread_index::current(), thread_index::assign()), (index, index));
        index
    };
    thread::scope(|scope| {
        let running = Vec::from_iter((0..threads).map(|_| scope.spawn(sit)));
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn running_threads_have_their_own_indices_and_low_ones_are_handed_on() {
    let mine = thread_index::assign();
    for _ in 0..3 {
        let indices = indices_of(100);
        assert_eq!(indices.len(), 100);
        assert!(!indices.contains(&mine) && !indices.contains(&thread_index::NOBODY));
        // Other tests' threads have a few.
        assert!(indices.iter().filter(|&&index| index < 64).count() > 32);
    }
}

#[test]
fn stripes_appear_on_the_sixty_fourth_visit_of_other_threads() {
    let (stripes, tag) = (Stripes::new(), Tag::new(2));
    let visit = || {
        stripes.prepare(Results, tag, |_, _| ());
        stripes.add(Results, tag, |_| true)
    };
    assert!(visit());
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!((1..100).find(|_| visit()), Some(64)));
    });
    assert!(visit() && !stripes.add(Results, Tag::new(4), |_| true));
}

#[test]
fn a_full_counter_refuses_rather_than_spoil_its_tag() {
    let (stripes, tag) = (Stripes::new(), Tag::new(2));
    stripes.prepare(Results, tag, |_, _| ());
    let added = (0..2_000_000).take_while(|_| stripes.add(Results, tag, |_| true)).count() as u64;
    let mut collected = Vec::new();
    for _ in 0..2 {
        stripes.collect(|_, counted, count| collected.push((counted == tag, count)));
    }
    assert_eq!((added, collected), ((1 << 20) - 1, vec![(true, added)]));
}

#[test]
fn each_threads_stripe_is_collected() {
    let (stripes, tag) = (Stripes::new(), Tag::new(2));
    let all_counted = Barrier::new(3);
    let lock = parking_lot::Mutex::new(());
    let count_once = || {
        let _held = lock.lock();
        while !stripes.add(Results, tag, |_| true) {
            stripes.prepare(Results, tag, |_, _| ());
        }
    };
    count_once();
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                count_once();
                // So that each has an index of its own.
                all_counted.wait();
            });
        }
    });
    let mut total = 0;
    stripes.collect(|_, _, count| total += count);
    assert_eq!(total, 4);
}
