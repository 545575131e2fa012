//! SQLSTATE, and the codes of the two databases that often give none that is of use.

use super::Verdict::{self, Answer, CallersOwn, Failure, Throttled};
use super::{Table, find};

/// Classes from the SQL standard, ODBC and PostgreSQL, and a few whole codes. The first match wins.
const SQLSTATES: Table = &[
    (
        Failure,
        &[
            "08",    // connection
            "25006", // read-only: a primary that has been demoted
            "25P04", // the transaction timed out
            "40003", // it is unknown whether the statement completed
            "53",    // out of disk, memory or connections
            "57",    // shut down, starting up, or a statement's timeout
            "58",    // I/O
            "F0",    // the server's configuration
            "HV",    // a foreign server
            "HYT",   // ODBC's timeouts
            "XX",    // internal error, or corrupt data
        ],
    ),
    (
        Answer,
        &[
            "00", "01", "02", // success, warning, no data
            "03", "07", "09", "0A", "0B", "0F", "0L", "0P", "0Z",
            "10", // the statement itself
            "20", "21", "22", "23", "44", // data and constraints
            "24", "25", "26", "2B", "2D", "34", "3B", // cursors and transactions
            "28", "3D", "3F", "42", // access, names and syntax
            "40", "55006", "55P02", "55P03", "55P04", // a conflict with another transaction
            "27", "2F", "38", "39", "45", "P0", // raised by a trigger or a procedure
            "54", // the statement is past a limit
        ],
    ),
];

pub(super) fn of_sqlstate(code: &str) -> Option<Verdict> {
    let is_valid = |it: u8| it.is_ascii_digit() || it.is_ascii_uppercase();
    if code.len() != 5 || !code.bytes().all(is_valid) {
        return None;
    }
    find(SQLSTATES, |start| code.starts_with(start))
}

/// Many of these have the SQLSTATE `HY000`, which says nothing, and some drivers give none at all.
pub(super) fn of_mysql(number: &str) -> Option<Verdict> {
    match number.parse::<u16>().ok()? {
        // One account has too many connections, or has used up a quota.
        1203 | 1226 => Some(Throttled),
        // Out of disk, memory, threads or connections; shut down; read-only; killed or timed out.
        1021 | 1030 | 1037 | 1038 | 1040 | 1041 | 1114 | 1135 => Some(Failure),
        1047 | 1053 | 1290 | 1836 | 1317 | 1927 | 1969 | 3024 | 4031 => Some(Failure),
        // The network, as the server or the client sees it.
        1152 | 1154..=1161 | 2002 | 2003 | 2005 | 2006 | 2013 | 2055 => Some(Failure),
        // Access, names and syntax.
        1044..=1046 | 1049..=1052 | 1054 | 1060 | 1061 | 1064 | 1091 => Some(Answer),
        1055 | 1065 | 1066 | 1109..=1111 | 1136 | 1140 | 1142 | 1143 | 1146 | 1149 => Some(Answer),
        1222 | 1227 | 1241 | 1305 | 1370 | 1582 | 1630 | 1698 => Some(Answer),
        // Data, constraints, and `SIGNAL`.
        1048 | 1062 | 1242 | 1264 | 1265 | 1267 | 1292 | 1364..=1366 | 1406 => Some(Answer),
        1022 | 1138 | 1169 | 1216 | 1217 | 1263 | 1451 | 1452 | 1526 | 1586 => Some(Answer),
        1644 | 1690 | 3819 | 4025 => Some(Answer),
        // A value that is too large, or is no valid date, text, shape, JSON or pattern.
        1153 | 1301 | 1411 | 1441 | 1525 | 1270 | 1271 | 1300 | 3854 | 3988 => Some(Answer),
        1416 | 3037 | 3616 | 3617 | 3140 | 3141 | 3143 | 3146 | 3156..=3158 => Some(Answer),
        1139 | 3685 | 3686 | 3688..=3697 | 3700 => Some(Answer),
        // A conflict with another transaction.
        1020 | 1205 | 1213 | 3058 | 3101 | 3572 => Some(Answer),
        _ => None,
    }
}

/// SQLite's primary result codes. `BUSY` is a failure, since its caller has waited for the lock.
const SQLITE: &[(u32, &str, Verdict)] = &[
    (0, "OK", Answer),
    (1, "ERROR", Answer),
    (3, "PERM", Failure),
    (5, "BUSY", Failure),
    (6, "LOCKED", Answer),
    (7, "NOMEM", Failure),
    (8, "READONLY", Failure),
    (10, "IOERR", Failure),
    (11, "CORRUPT", Failure),
    (13, "FULL", Failure),
    (14, "CANTOPEN", Failure),
    (17, "SCHEMA", Answer),
    (18, "TOOBIG", Answer),
    (19, "CONSTRAINT", Answer),
    (20, "MISMATCH", Answer),
    (21, "MISUSE", CallersOwn),
    (23, "AUTH", Answer),
    (25, "RANGE", Answer),
    (26, "NOTADB", Failure),
    (100, "ROW", Answer),
    (101, "DONE", Answer),
];

/// An extended code has its primary one in its lowest byte, and after `SQLITE_` in its name.
pub(super) fn of_sqlite(code: &str) -> Option<Verdict> {
    let number = code.parse::<u32>().ok().map(|number| number & 0xff);
    let name = code.strip_prefix("SQLITE_").and_then(|name| name.split('_').next());
    SQLITE.iter().find(|row| Some(row.0) == number || Some(row.1) == name).map(|row| row.2)
}
