use super::Verdict::{Answer, CallersOwn, Failure, Throttled};
use super::*;

/// Each row has a verdict, and the codes that have it, between bars.
#[track_caller]
fn check(family: Family, rows: &[(Option<Verdict>, &str)]) {
    for (verdict, codes) in rows {
        for code in codes.split('|') {
            assert_eq!(of_code(family, code), *verdict, "{code:?}");
        }
    }
}

#[test]
fn statuses() {
    for (verdict, statuses) in [
        (None, &[0, 100, 200, 299, 600, u16::MAX][..]),
        (Some(Answer), &[300, 304, 400, 401, 403, 404, 409, 422, 499, 501, 505]),
        (Some(Failure), &[408, 500, 502, 503, 504, 506, 507, 529, 599]),
        (Some(Throttled), &[429]),
    ] {
        for &status in statuses {
            let with_hint = if status == 403 { Some(Throttled) } else { verdict };
            assert_eq!([false, true].map(|it| of_status(status, it)), [verdict, with_hint]);
        }
    }
}

#[test]
fn grpc() {
    let rows = [
        (Some(Answer), "0|3|5|6|7|9|10|11|12|16|NOT_FOUND|ALREADY_EXISTS|UNAUTHENTICATED"),
        (Some(Failure), "2|4|13|14|15|UNKNOWN|DEADLINE_EXCEEDED|INTERNAL|UNAVAILABLE|DATA_LOSS"),
        (Some(Throttled), "8|RESOURCE_EXHAUSTED"),
        (Some(CallersOwn), "1|CANCELLED"),
        (None, "17|-1|404|5.0|not_found|99999999999999999999999"),
    ];
    check(Family::Grpc, &rows);
}

#[test]
fn sqlstate() {
    let rows = [
        (Some(Answer), "22012|23505|25P02|28P01|40001|40P01|42P01|55P03|P0001"),
        (Some(Failure), "08006|08S01|25006|40003|53300|57014|57P01|58030|HYT00|XX001"),
        (None, "HY000|55000|72000|EPIPE|23|2350|235050|42p01|23 05|23é5"),
    ];
    check(Family::SqlState, &rows);
}

#[test]
fn mysql() {
    let rows = [
        (Some(Answer), "1045|1062|1064|1146|1205|1213|1452"),
        (Some(Answer), "1227|1305|1644|3819"),
        (Some(Answer), "1139|1153|1411|1525|1586|3141|3691|3988"),
        (Some(Failure), "1040|1053|1290|1927|2002|2006|2013"),
        (Some(Throttled), "1203|1226"),
        (None, "0|-1062|1105|66598|ER_DUP_ENTRY"),
    ];
    check(Family::MySql, &rows);
}

#[test]
fn sqlite() {
    let rows = [
        (Some(Answer), "1|19|2067|SQLITE_ERROR|SQLITE_CONSTRAINT_UNIQUE"),
        (Some(Failure), "5|13|266|SQLITE_BUSY|SQLITE_IOERR_READ"),
        (Some(CallersOwn), "21|SQLITE_MISUSE"),
        (None, "2|-19|99|CONSTRAINT|SQLITE_"),
    ];
    check(Family::Sqlite, &rows);
}

#[test]
fn redis() {
    let rows = [
        (Some(Answer), "WRONGTYPE Operation against a key|ERR syntax error|-NOSCRIPT\r\n"),
        (Some(Answer), "BUSYKEY Target key|EXECABORT Transaction discarded because of previous"),
        (Some(Failure), "LOADING|-CLUSTERDOWN Hash slot not served|BUSY Redis is busy|OOM\r\n"),
        (Some(Failure), "ERR max number of clients reached|max number of clients reached|DENIED"),
        (Some(Failure), "EXECABORT Transaction discarded because of: OOM command not allowed"),
        (None, "Connection closed by server|I/O error|A timeout|-|404"),
    ];
    check(Family::Redis, &rows);
}

#[test]
fn aws() {
    let rows = [
        (Some(Throttled), "Throttling|SlowDown|ProvisionedThroughputExceededException"),
        (Some(Throttled), "com.amazonaws#ThrottlingException|ThrottlingException:http://a/#b"),
        (Some(Failure), "RequestTimeout|IDPCommunicationError|InternalError"),
        (None, "NoSuchKey|ValidationException|Throttlings|#"),
    ];
    check(Family::Aws, &rows);
}

#[test]
fn foundation() {
    let refused = (1..20_000).find(|&number| {
        std::io::Error::from_raw_os_error(number).kind() == std::io::ErrorKind::ConnectionRefused
    });
    for (domain, code, verdict) in [
        ("NSURLErrorDomain", -1004, Some(Failure)),
        ("NSURLErrorDomain", -1000, Some(CallersOwn)),
        ("NSURLErrorDomain", -1100, Some(CallersOwn)),
        ("NSURLErrorDomain", -1002, None),
        ("NSPOSIXErrorDomain", 2, None),
        ("NSCocoaErrorDomain", -1000, None),
    ] {
        assert_eq!(swift::of_ns_error(domain, code), verdict, "{domain} {code}");
    }
    assert_eq!(refused.and_then(|it| swift::of_ns_error("NSPOSIXErrorDomain", it)), Some(Failure));
}

#[test]
fn nonsense_has_no_verdict_in_any_family() {
    for family in Family::ALL {
        check(family, &[(None, "| |\0|é|hello|٥")]);
    }
}

#[test]
fn the_nearest_known_class_decides_and_may_need_an_ancestor() {
    let class = |names: &[&str]| of_class(Language::Python, names);
    assert_eq!(class(&["app.Taken", "db.IntegrityError", "db.DatabaseError"]), Some(Answer));
    assert_eq!(class(&["app.IntegrityError", "builtins.Exception"]), None);
    assert_eq!(class(&["httpx.PoolTimeout", "builtins.TimeoutError"]), Some(Verdict::PoolFull));
    assert_eq!(class(&[]), None);
}
