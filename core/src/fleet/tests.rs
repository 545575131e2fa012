//! What a member makes of Redis's records, in orders of arrival that a real server seldom gives.

use std::time::Duration;

use super::Address;
use super::cache::Cache;
use super::record::{Millis, Notification, Record, decode};
use super::store::Reading;
use crate::machine::Lease;
use crate::state::State::{self, Closed, ForcedOpen, Open};

const NOW: Millis = 1_800_000_000_000;
const WEEK: Millis = 604_800_000;

fn record(state: State, epoch: u64) -> Record {
    Record {
        state,
        epoch,
        revision: 10,
        since: NOW,
        expires: NOW + 2 * WEEK,
        manual: false,
        ordered_at: 0,
        open_until: 0,
        doublings: 0,
        holder: String::new(),
        lease_until: 0,
        lease_in_use: false,
        votes: [].into(),
    }
}

fn order(state: State, epoch: u64, ordered_at: Millis) -> Record {
    Record { ordered_at, ..record(state, epoch) }
}

fn reading(now: Millis, stored: Option<Record>) -> Reading {
    let records = stored.map(|record| ("db".to_owned(), record)).into_iter().collect();
    Reading { now, revision: 10, records: Some(records) }
}

fn knowing(record: Record) -> Cache {
    let mut cache = Cache::default();
    cache.refresh(reading(NOW, Some(record)));
    cache
}

fn known(cache: &Cache) -> Option<(State, u64)> {
    cache.get("db").map(|record| (record.state, record.epoch))
}

#[test]
fn an_answer_that_is_behind_what_is_known_calls_for_a_fresh_reading() {
    for (before, answer, after, doubts) in [
        (record(Open, 5), Some(record(Closed, 6)), (Closed, 6), false),
        (record(Open, 5), Some(record(Closed, 4)), (Open, 5), true),
        (record(Open, 5), None, (Open, 5), true),
        // Votes alone are not worth writing back.
        (record(Closed, 0), None, (Closed, 0), false),
        (order(ForcedOpen, 5, 100), Some(order(Open, 6, 0)), (ForcedOpen, 5), true),
        (order(ForcedOpen, 5, 100), Some(order(Open, 6, 101)), (Open, 6), false),
        (order(ForcedOpen, 5, 100), Some(order(ForcedOpen, 5, 100)), (ForcedOpen, 5), false),
    ] {
        let mut cache = knowing(before);
        cache.learn("db", answer);
        assert_eq!((known(&cache), cache.revision().is_none()), (Some(after), doubts));
    }
}

#[test]
fn within_an_epoch_the_latest_revision_holds() {
    for (revision, holder) in [(9, ""), (10, "other"), (11, "other")] {
        let mut cache = knowing(record(Open, 5));
        cache.learn("db", Some(Record { revision, holder: "other".into(), ..record(Open, 5) }));
        assert_eq!((&*cache.get("db").unwrap().holder, cache.revision()), (holder, Some(10)));
    }
}

#[test]
fn only_a_gap_in_the_notifications_calls_for_a_fresh_reading() {
    for (previous, revision, epoch, expected) in
        [(10, 20, 6, Some(20)), (5, 10, 5, Some(10)), (3, 5, 4, Some(10)), (15, 20, 6, None)]
    {
        let mut cache = knowing(record(Open, 5));
        let record = Record { revision, ..record(Open, epoch) };
        assert_eq!(
            cache.read_notification(Notification { previous, name: "db".into(), record }),
            "db"
        );
        assert_eq!((cache.revision(), known(&cache)), (expected, Some((Open, epoch.max(5)))));
    }
}

#[test]
fn what_redis_has_lost_is_written_back() {
    for (before, stored, after, replaces) in [
        (record(Open, 5), None, Some((Open, 5)), Some(0)),
        (record(Open, 5), Some(record(Closed, 4)), Some((Open, 5)), Some(4)),
        (record(Open, 5), Some(record(Open, 5)), Some((Open, 5)), None),
        (record(Open, 5), Some(record(Closed, 6)), Some((Closed, 6)), None),
        (record(Closed, 0), None, None, None),
        (order(ForcedOpen, 5, 100), Some(record(Open, 6)), Some((ForcedOpen, 5)), Some(6)),
        // The end of a forced state is applied once Redis has given it a later epoch.
        (order(Closed, 5, 100), Some(order(ForcedOpen, 5, 99)), Some((ForcedOpen, 5)), Some(5)),
    ] {
        let mut cache = knowing(before);
        let lost = cache.refresh(reading(NOW, stored)).unwrap();
        assert_eq!((known(&cache), lost.first().map(|lost| lost.replaces)), (after, replaces));
    }
}

#[test]
fn a_member_that_was_cut_off_for_over_a_week_drops_an_order_that_redis_lacks() {
    for (state, away, after, written) in [
        (ForcedOpen, WEEK, (ForcedOpen, 5), 1),
        (ForcedOpen, WEEK + 1, (Closed, 6), 0),
        (Open, WEEK + 1, (Open, 5), 1),
    ] {
        let mut cache = knowing(record(state, 5));
        let lost = cache.refresh(reading(NOW + away, None)).unwrap();
        assert_eq!((known(&cache), lost.len()), (Some(after), written));
    }
}

#[test]
fn all_but_forced_records_expire() {
    for (state, expires, lives) in
        [(Open, NOW + 2, true), (Open, NOW + 1, false), (ForcedOpen, 0, true)]
    {
        let record = Record { expires, ..record(state, 5) };
        let (mut old, mut new) = (knowing(record.clone()), Cache::default());
        assert!(old.refresh(Reading { records: None, ..reading(NOW + 1, None) }).is_none());
        new.refresh(reading(NOW + 1, Some(record)));
        assert_eq!([old.get("db").is_some(), new.get("db").is_some()], [lives; 2]);
    }
}

#[test]
fn redis_s_clock_runs_on_between_readings() {
    let cache = knowing(record(Open, 5));
    std::thread::sleep(Duration::from_millis(5));
    assert!((NOW + 5..NOW + 60_000).contains(&cache.now()));
}

#[test]
fn a_shared_state_counts_from_now_and_says_whose_the_lease_is() {
    let record = Record {
        open_until: NOW + 30,
        holder: "a".into(),
        lease_until: NOW + 50,
        lease_in_use: true,
        ..record(Open, 5)
    };
    let shared_state = record.shared_state(NOW + 10, "b");
    let spans = [shared_state.age, shared_state.time_left, shared_state.lapses_in];
    assert_eq!(spans, [10, 20, 60_020].map(|millis| millis * 1_000_000));
    assert_eq!(shared_state.lease, Lease::Taken { time_left: 40_000_000, in_use: true });
    assert_eq!(
        ["a", "b"].map(|asker| record.shared_state(NOW + 50, asker).lease),
        [Lease::Mine, Lease::Free]
    );
}

#[test]
fn a_record_past_a_limit_is_as_good_as_none() {
    let opens = |epoch, bytes: usize| {
        let text = serde_json::to_string(&record(Open, epoch)).unwrap();
        decode::<Record>((" ".repeat(bytes - text.len()) + &text).as_bytes()).is_some()
    };
    assert!(opens(99_999_999_999_999, 1_048_576));
    assert!(!opens(100_000_000_000_000, 1_000) && !opens(5, 1_048_577));
}

#[test]
fn any_node_can_ask_for_tls() {
    let uses_tls = |url| Address::new(url, "caudao").unwrap().uses_tls();
    assert!(uses_tls("rediss://a") && uses_tls("redis+cluster://a rediss+cluster://b"));
    assert!(!uses_tls("redis://a"));
}
