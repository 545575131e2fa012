//! What members do when their files fail them.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use caudao::{Fleet, Options, State};

use crate::server::until;
use crate::{Folder, LONG, Member, SHORT, fuzz};

fn everything_in(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path).into_iter().flatten();
    entries
        .flat_map(|entry| everything_in(&entry.unwrap().path()))
        .chain([path.to_owned()])
        .collect()
}

#[track_caller]
fn warns_once_and_mends(harm: impl Fn(&Folder), cause: &str) {
    let folder = Folder::new();
    let member = Member::at(&folder.url(), SHORT);
    member.named("cache").force_open();
    member.reaches(&Member::at(&folder.url(), SHORT));
    harm(&folder);
    member.fail();
    member.probe().success();
    assert_eq!(member.breaker.state(), State::Closed);

    until(|| member.log().len() >= 2);
    let newcomer = Member::at(&folder.url(), SHORT);
    until(|| newcomer.named("cache").state() == State::ForcedOpen);
    member.reaches(&newcomer);
    let log = member.log();
    assert!(log.len() == 2 && log[0].contains(cause) && log[1].ends_with("is back"), "{log:?}");
}

#[test]
fn the_folder_is_deleted() {
    warns_once_and_mends(
        |folder| fs::remove_dir_all(folder.path("..").canonicalize().unwrap()).unwrap(),
        "deleted",
    );
}

#[test]
fn the_log_is_deleted() {
    warns_once_and_mends(|folder| fs::remove_file(folder.path("log")).unwrap(), "deleted");
}

#[test]
fn every_file_is_garbled() {
    for length in [0, 10, 100_000] {
        let garble = |folder: &Folder| {
            for path in everything_in(&folder.path("")).iter().filter(|path| path.is_file()) {
                let mut rng = fastrand::Rng::with_seed(length as u64);
                fs::write(path, Vec::from_iter((0..length).map(|_| rng.u8(..)))).unwrap();
            }
        };
        warns_once_and_mends(garble, "garbled");
    }
}

#[test]
fn whatever_the_log_holds_no_member_stops() {
    let folder = Folder::new();
    let [a, b] = [(); 2].map(|()| Member::at(&folder.url(), LONG));
    a.named("sample").trip();
    a.fail();
    a.reaches(&b);
    let log = fs::read_to_string(folder.path("log")).unwrap();
    let samples = Vec::from_iter(log.lines().flat_map(serde_json::from_str::<serde_json::Value>));
    assert!(samples.iter().any(|sample| sample["report"]["explanation"].is_object()));

    let mut rng = fastrand::Rng::with_seed(9);
    // A line that cannot be read costs each member a reconnection.
    for round in 0..fuzz::rounds() / 6 {
        let name = format!("fuzz {round}");
        let breaker = b.named(&name);
        // It is missing for a moment whenever it is begun anew.
        let Ok(mut log) = fs::OpenOptions::new().append(true).open(folder.path("log")) else {
            continue;
        };
        for _ in 0..6 {
            let mut record = rng.choice(&samples).unwrap().clone();
            let fields = record.as_object_mut().unwrap().values_mut().next().unwrap();
            fields["name"] = name.clone().into();
            fuzz::mangle(fields, &mut rng);
            log.write_all(format!("\n{record}\n").as_bytes()).unwrap();
        }
        a.reaches(&b);
        breaker.stats().explanation.iter().for_each(|why| assert!(why.to_string().len() < 500));
        (0..5).filter_map(|_| breaker.try_acquire()).for_each(|permit| permit.failure());
    }
    b.reaches(&a);
}

#[test]
fn a_path_that_cannot_be_used_is_named_once_and_tried_again() {
    let make_a_file: fn(&Path) = |path| fs::write(path, "").unwrap();
    let open_to_all: fn(&Path) = |path| {
        fs::create_dir(path).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    };
    for (block, cause) in [(make_a_file, "exists"), (open_to_all, "closed to all others")] {
        let folder = Folder::new();
        let path = folder.0.path().join("circuits/caudao.v1");
        fs::create_dir(path.parent().unwrap()).unwrap();
        block(&path);
        let member = Member::of(Fleet::builder(&folder.url()), Options::new().open_for(LONG));
        member.fail();
        assert!(!member.is_ready(5 * SHORT));
        assert_eq!(member.breaker.state(), State::Open);
        let log = member.log();
        assert!(log.len() == 1 && log[0].contains("circuits") && log[0].contains(cause), "{log:?}");

        fs::remove_file(&path).or_else(|_| fs::remove_dir(&path)).unwrap();
        Member::at(&folder.url(), LONG).becomes(State::Open);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_disk_is_full() {
    let folder = Folder::new();
    drop(Member::at(&folder.url(), LONG));
    fs::remove_file(folder.path("log")).unwrap();
    std::os::unix::fs::symlink("/dev/full", folder.path("log")).unwrap();
    let member = Member::of(Fleet::builder(&folder.url()), Options::new().open_for(SHORT));
    member.fail();
    (0..5).for_each(|_| member.probe().failure());
    member.probe().success();
    let log = member.log();
    assert!(log.len() == 1 && log[0].contains("No space left"), "{log:?}");
}

#[test]
fn the_files_are_private_and_stay_small() {
    let folder = Folder::new();
    let [a, b] = [(); 2].map(|()| Member::at(&folder.url(), LONG));
    let name = "n".repeat(1000);
    let [ours, theirs] = [&a, &b].map(|member| member.named(&name));
    for _ in 0..8 {
        let others = Vec::from_iter((0..300).map(|number| a.named(&format!("{name}{number}"))));
        others.iter().for_each(|breaker| breaker.reset());
        ours.force_open();
        until(|| theirs.state() == State::ForcedOpen);
        theirs.reset();
        until(|| ours.state() == State::Closed);
    }
    assert_eq!([a.log(), b.log()], [[""; 0]; 2]);
    for path in everything_in(&folder.0.path().join("circuits")) {
        let Ok(found) = path.metadata() else { continue };
        assert!(found.mode() & 0o077 == 0 && found.len() < 1_200_000, "{path:?}");
    }
}

#[test]
fn what_has_expired_or_was_left_half_written_is_swept_away() {
    let folder = Folder::new();
    let member = Member::at(&folder.url(), LONG);
    let order = |state| {
        format!(
            r#"{{"order":{{"name":"{state}","order":{{"state":"{state}","manual":true,"ordered_at":5,"since":5,"open_until":0}}}}}}"#
        )
    };
    let files = [
        ("orders/.tmp1", "{".into()),
        ("orders/a", order("closed")),
        ("orders/b", order("forced_open")),
    ];
    for (name, text) in &files {
        fs::write(folder.path(name), text).unwrap();
        let file = fs::File::open(folder.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(100)).unwrap();
    }
    until(|| files.each_ref().map(|file| folder.path(file.0).exists()) == [false, false, true]);
    assert_eq!(Member::at(&folder.url(), LONG).named("forced_open").state(), State::ForcedOpen);
    assert_eq!(member.log(), [""; 0]);
}
