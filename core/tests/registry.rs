#![cfg(feature = "host")]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use caudao::host::{Engine, Eviction, Scrape, Value, series};
use caudao::{Breaker, ManualClock, Options, Registry, State};

fn registry(max_size: u32) -> (Registry, ManualClock) {
    let clock = ManualClock::new();
    (Registry::with_max_size(max_size, Options::new().clock(clock.clone())).unwrap(), clock)
}

fn add(registry: &Registry, keys: &str) {
    keys.split(' ').for_each(|key| drop(registry.get(key).unwrap()));
}

fn names(registry: &Registry) -> String {
    let mut names = Vec::from_iter(registry.iter().map(|breaker| breaker.name().to_owned()));
    names.sort();
    names.join(" ")
}

fn fail(breaker: &Breaker) {
    breaker.acquire().unwrap().failure();
}

#[test]
fn mistakes_show_when_it_is_made() {
    let size = Registry::with_max_size(0, Options::new()).unwrap_err();
    assert!(size.to_string().starts_with("max_size must be"), "{size}");
    assert!(Registry::new(Options::new().probes(0)).is_err());
}

#[test]
fn a_bad_key_evicts_nothing() {
    let (registry, _) = registry(1);
    assert!(registry.is_empty());
    add(&registry, "a");
    assert!(registry.get("").is_err());
    assert_eq!(names(&registry), "a");
    assert!(!registry.is_empty());
}

#[test]
fn holds_ten_thousand_by_default() {
    let registry = Registry::default();
    (0..10_050).for_each(|key| add(&registry, &key.to_string()));
    assert_eq!(registry.len(), 10_000);
}

#[test]
fn a_look_up_or_a_call_spares_a_breaker_once() {
    let (registry, _) = registry(3);
    let held = registry.get("a").unwrap();
    add(&registry, "b c b");
    (0..2).for_each(|_| held.acquire().unwrap().success());
    add(&registry, "d");
    assert_eq!(names(&registry), "a b d");
    add(&registry, "e f");
    assert_eq!(names(&registry), "d e f");
}

#[test]
fn keys_that_come_once_do_not_push_out_a_busy_one() {
    let (registry, _) = registry(4);
    let busy = registry.get("busy").unwrap();
    for key in 0..100 {
        registry.get(&key.to_string()).unwrap().acquire().unwrap().success();
        busy.acquire().unwrap().success();
    }
    assert_eq!(registry.get("busy").unwrap().stats().successes, 100);
}

#[test]
fn a_failure_protects_for_a_minute() {
    let (registry, clock) = registry(2);
    fail(&registry.get("failed").unwrap());
    clock.advance(Duration::from_secs(59));
    add(&registry, "a b c");
    assert_eq!(names(&registry), "c failed");
    clock.advance(Duration::from_secs(1));
    add(&registry, "d");
    assert_eq!(names(&registry), "c d");
}

#[test]
fn an_overdue_call_protects_before_anyone_has_noticed_it() {
    let clock = ManualClock::new();
    let options = Options::new().slow_call(Duration::from_secs(1)).clock(clock.clone());
    let registry = Registry::with_max_size(2, options).unwrap();
    let _hung = registry.get("hung").unwrap().acquire_owned().unwrap();
    clock.advance(Duration::from_secs(1));
    add(&registry, "a b c");
    assert_eq!(names(&registry), "c hung");
}

#[test]
fn an_open_breaker_is_protected_until_it_is_reset_or_long_forgotten() {
    let (registry, clock) = registry(3);
    let [reset, forgotten] = ["reset", "forgotten"].map(|key| registry.get(key).unwrap());
    for breaker in [&reset, &forgotten] {
        breaker.reconfigure(&Options::new().open_for(Duration::from_secs(3600))).unwrap();
        breaker.trip();
    }
    clock.advance(Duration::from_secs(600));
    add(&registry, "a b c");
    assert_eq!(names(&registry), "c forgotten reset");
    reset.reset();
    add(&registry, "d");
    assert_eq!(names(&registry), "c d forgotten");
    clock.advance(Duration::from_secs(3000));
    add(&registry, "e");
    assert_eq!(names(&registry), "c d e");
}

#[test]
fn with_no_healthy_one_left_the_oldest_trouble_goes() {
    let (registry, clock) = registry(3);
    let failed = |key| {
        clock.advance(Duration::from_secs(1));
        fail(&registry.get(key).unwrap());
    };
    ["a", "b", "c", "d", "b", "e"].into_iter().for_each(failed);
    assert_eq!(names(&registry), "b d e");
}

#[test]
fn a_forced_breaker_stays_past_the_size_until_it_is_released() {
    let (registry, clock) = registry(1);
    let open = registry.get("open").unwrap();
    open.force_open();
    let closed = registry.get("closed").unwrap();
    closed.force_closed();
    clock.advance(Duration::from_secs(86_400));
    add(&registry, "a b");
    assert_eq!(names(&registry), "b closed open");
    open.reset();
    closed.reset();
    add(&registry, "c");
    assert_eq!(names(&registry), "c");
}

#[test]
fn eviction_keeps_its_order_through_random_use() {
    let mut random = fastrand::Rng::with_seed(5);
    let (registry, clock) = registry(8);
    let mut last_trouble = std::collections::HashMap::new();
    for _ in 0..20_000 {
        let rank = |breaker: &Breaker| match (breaker.state(), last_trouble.get(breaker.name())) {
            (State::ForcedOpen | State::ForcedClosed, _) => 2,
            (_, Some(&at)) if clock.now() < at + Duration::from_secs(60) => 1,
            _ => 0,
        };
        let before = Vec::from_iter(registry.iter().map(|one| (rank(&one), one.name().to_owned())));
        let breaker = registry.get(&random.u8(..24).to_string()).unwrap();
        let after = names(&registry);
        let (kept, gone): (Vec<_>, Vec<_>) =
            before.into_iter().partition(|(_, name)| after.split(' ').any(|kept| kept == name));
        for (rank, name) in gone {
            assert!(rank < 2 && kept.iter().all(|(kept, _)| *kept >= rank), "{name}: {kept:?}");
            last_trouble.remove(&name);
        }
        match random.u8(..20) {
            0 => breaker.force_open(),
            1..4 => breaker.reset(),
            4..12 => {
                if let Ok(permit) = breaker.acquire() {
                    permit.failure();
                    last_trouble.insert(breaker.name().to_owned(), clock.now());
                }
            }
            _ => clock.advance(Duration::from_secs(random.u64(..10))),
        }
    }
}

#[test]
fn threads_get_the_same_breaker() {
    let (registry, _) = registry(1000);
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| {
                for key in 0..500 {
                    registry.get(&key.to_string()).unwrap().acquire().unwrap().success();
                }
            });
        }
    });
    assert_eq!(registry.len(), 500);
    assert!((&registry).into_iter().all(|breaker| breaker.stats().successes == 8));
}

#[test]
fn one_listener_hears_every_breaker_and_may_use_the_registry() {
    let (registry, _) = registry(10);
    let early = registry.get("early").unwrap();
    let heard = Arc::new(Mutex::new(Vec::new()));
    let subscription = registry.on_state_change({
        let (heard, registry) = (heard.clone(), registry.clone());
        move |event| {
            heard.lock().unwrap().push(registry.get(&event.name).unwrap().name().to_owned())
        }
    });
    early.trip();
    registry.get("late").unwrap().trip();
    subscription.unsubscribe();
    early.reset();
    assert_eq!(*heard.lock().unwrap(), ["early", "late"]);
}

#[test]
fn a_scrape_merges_breakers_of_one_name() {
    let clock = ManualClock::new();
    let twins = [(); 2].map(|()| Breaker::builder("db").clock(clock.clone()).build().unwrap());
    for breaker in &twins {
        breaker.acquire().unwrap().success();
        fail(breaker);
        breaker.trip();
        assert!(breaker.acquire().is_err());
        clock.advance(Duration::from_secs(1));
    }
    let mut scrape = Scrape::default();
    twins.iter().for_each(|breaker| scrape.add("db", &breaker.stats()));

    let [(_, values)] = &Vec::from_iter(scrape.into_readings())[..] else { panic!("not one") };
    assert_eq!(series().count(), values.len());
    let lines = series().zip(values).filter(|(_, value)| **value > 0.0);
    let lines = lines.map(|((metric, label), value)| format!("{} {label} {value}", metric.name));
    assert_eq!(
        Vec::from_iter(lines),
        [
            "caudao_state open 2",
            "caudao_calls_total success 2",
            "caudao_calls_total failure 2",
            "caudao_rejections_total open 2",
            "caudao_opened_total  2",
            "caudao_unhealthy_seconds  2",
        ]
    );
}

#[test]
fn an_ignored_or_rejected_call_is_a_use_too() {
    let uses: [fn(&Breaker); 2] = [
        |breaker| breaker.acquire().unwrap().ignore(),
        |breaker| assert!(breaker.acquire().is_err()),
    ];
    for (index, use_it) in uses.into_iter().enumerate() {
        let registry = Registry::with_max_size(2, Options::new().max_concurrent(2)).unwrap();
        let held = registry.get("a").unwrap();
        let _in_flight = Vec::from_iter((0..=index).map(|_| held.acquire().unwrap()));
        (0..2).for_each(|_| use_it(&held));
        add(&registry, "b c");
        assert_eq!(names(&registry), "a c");
    }
}

#[test]
fn protection_on_an_earlier_clock_is_forgotten() {
    let (registry, _) = registry(2);
    let a = registry.get("a").unwrap();
    fail(&a);
    a.reconfigure(&Options::new().clock(ManualClock::new())).unwrap();
    add(&registry, "b c");
    assert_eq!(names(&registry), "b c");
    assert_eq!((&registry).into_iter().count(), 2);
}

#[test]
fn protection_ends_on_the_clock_that_the_registry_was_given_later() {
    let (registry, clock) =
        (Registry::with_max_size(2, Options::new()).unwrap(), ManualClock::new());
    registry.reconfigure(&Options::new().clock(clock.clone())).unwrap();
    fail(&registry.get("failed").unwrap());
    add(&registry, "a b");
    assert_eq!(names(&registry), "b failed");
    clock.advance(Duration::from_secs(60));
    add(&registry, "c");
    assert_eq!(names(&registry), "b c");
}

#[test]
fn a_sweep_ends_even_if_every_member_is_always_in_use() {
    let engine = |name| Arc::new(Engine::<()>::new(name, &Options::new()).unwrap());
    let mut eviction = Eviction::new(&Value::Int(2), &Options::new()).unwrap();
    let mut visits = 0;
    let evicted =
        ["a", "b", "c"].map(|name| eviction.add(engine(name), |_| (visits += 1, true).1).len());
    assert_eq!((evicted, visits), ([0, 0, 1], 3));
    assert_eq!(Vec::from_iter(eviction.members().map(|member| member.name())), ["b", "c"]);

    // The host's own mark does not cancel the engine's.
    eviction.members().next().unwrap().note_lookup();
    assert_eq!(eviction.add(engine("d"), |member| member.name() == "b")[0].name(), "c");
}

#[test]
fn max_size_is_named_in_the_language_s_spelling() {
    let options = Options::in_dialect(caudao::host::Dialect::Mobile);
    let error = Eviction::<Breaker>::new(&Value::Int(0), &options).err().unwrap();
    assert!(error.to_string().starts_with("maxSize must be"), "{error}");
}

#[test]
fn of_equally_troubled_members_the_oldest_goes() {
    let (registry, _) = registry(3);
    ["a", "b", "c"].into_iter().for_each(|key| fail(&registry.get(key).unwrap()));
    add(&registry, "d");
    assert_eq!(names(&registry), "b c d");
}
