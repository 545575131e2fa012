package caudao

import java.util.Locale

/** Where a circuit stands. `toString` gives the spelling that every language shares. */
public enum class State {
    /** Calls run, and their results count. */
    CLOSED,

    /** Calls are rejected until the open period is over. */
    OPEN,

    /** A few calls run as probes; the rest are rejected. */
    HALF_OPEN,

    /** Calls are rejected until someone says otherwise. */
    FORCED_OPEN,

    /** Calls run, and no result can open the circuit. */
    FORCED_CLOSED,
    ;

    override fun toString(): String = name.lowercase(Locale.ROOT)
}

/** Why a circuit changed state. `toString` gives the spelling that every language shares. */
public enum class Reason {
    /** The streak of failures reached its threshold. */
    CONSECUTIVE_FAILURES,

    /** The share of failures in the window reached its threshold. */
    FAILURE_RATE,

    /** The default rule found that calls keep failing or hang, or took that back. */
    ADAPTIVE,

    /** The open period ended. */
    OPEN_ELAPSED,

    /** A probe failed. */
    PROBE_FAILED,

    /** Enough probes succeeded. */
    PROBES_PASSED,

    /** Someone tripped, forced or reset the breaker. */
    MANUAL,

    /** Exported state was loaded. */
    RESTORED,
    ;

    override fun toString(): String = name.lowercase(Locale.ROOT)
}

/** The kind of evidence on which a circuit opened. `toString` gives the shared spelling. */
public enum class Rule {
    /** Calls failed with no success between them. */
    CONSECUTIVE_FAILURES,

    /** Too large a share of the calls failed. */
    FAILURE_RATE,

    /** Calls went unanswered for far longer than usual. */
    HANG,

    /** Someone tripped or forced it. */
    MANUAL,

    /** It was open in exported state that was loaded. */
    RESTORED,
    ;

    override fun toString(): String = name.lowercase(Locale.ROOT)
}

/** Why a call did not run. `toString` gives the spelling that every language shares. */
public enum class RejectReason {
    /** The circuit is open. */
    OPEN,

    /** The circuit is half-open, and has all the probes it needs. */
    HALF_OPEN,

    /** The circuit is forced open. */
    FORCED_OPEN,

    /** The circuit has just closed, and admits only a share of the calls. */
    RAMP_UP,

    /** `maxConcurrent` calls are already in flight. */
    FULL,
    ;

    override fun toString(): String = name.lowercase(Locale.ROOT)
}
