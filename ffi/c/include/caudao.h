/*
 * caudao, a circuit breaker. SPDX-License-Identifier: MIT
 *
 * Make a breaker with caudao_new. Before each call to the service, ask caudao_acquire for a
 * permit; after it, report the permit with caudao_success, caudao_failure or caudao_ignore.
 * Or report its status or code, with caudao_report_http, caudao_report_code or
 * caudao_report_number, and the library judges it.
 *
 * - Any function may be called from any thread. A permit belongs to one thread at a time.
 * - Text is UTF-8, ends in a NUL, and is copied. Durations are milliseconds.
 * - A pointer must be valid or NULL. Where NULL has no meaning, it gives CAUDAO_NULL_POINTER.
 * - When a function returns anything but CAUDAO_OK, caudao_last_error has the details.
 *
 * Generated from ffi/c/src by `make header-c`.
 */

#ifndef CAUDAO_H
#define CAUDAO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * The family of a gRPC status, as its number or its name.
 */
#define CAUDAO_GRPC 1

/**
 * The family of the five characters of a SQLSTATE.
 */
#define CAUDAO_SQLSTATE 2

/**
 * The family of a MySQL or MariaDB error's number.
 */
#define CAUDAO_MYSQL 3

/**
 * The family of a SQLite result code, as its number or its name.
 */
#define CAUDAO_SQLITE 4

/**
 * The family of the text of a Redis error reply.
 */
#define CAUDAO_REDIS 5

/**
 * The family of an AWS error code.
 */
#define CAUDAO_AWS 6

/**
 * In a field of `caudao_options`: the option is not given.
 */
#define CAUDAO_UNSET -2000000001

/**
 * In a field of `caudao_options`: the option is off or, if it cannot be off, has its default.
 */
#define CAUDAO_OFF -2000000002

/**
 * In the field `max_concurrent`: the breaker finds the limit.
 */
#define CAUDAO_AUTO -2000000003

/**
 * What a function returns. Rejections are above zero, and mistakes below.
 */
typedef enum caudao_status {
    /**
     * It worked.
     */
    CAUDAO_OK = 0,
    /**
     * A rejection: the circuit is open, half-open, forced open or ramping up.
     */
    CAUDAO_CIRCUIT_OPEN = 1,
    /**
     * A rejection: `max_concurrent` calls are in flight.
     */
    CAUDAO_BULKHEAD_FULL = 2,
    /**
     * A pointer that is needed is NULL.
     */
    CAUDAO_NULL_POINTER = -1,
    /**
     * Text is not UTF-8.
     */
    CAUDAO_INVALID_UTF8 = -2,
    /**
     * An option, a name, a duration or a size was refused.
     */
    CAUDAO_INVALID_ARGUMENT = -3,
    /**
     * Text is not a breaker's exported state.
     */
    CAUDAO_INVALID_SAVED_STATE = -4,
    /**
     * A fault in the library.
     */
    CAUDAO_INTERNAL_ERROR = -5,
} caudao_status;

/**
 * Why a call must not run.
 */
typedef enum caudao_reject_reason {
    /**
     * It was not rejected.
     */
    CAUDAO_NOT_REJECTED = 0,
    /**
     * The circuit is open.
     */
    CAUDAO_REJECTED_OPEN = 1,
    /**
     * The circuit is half-open, and has all the probes it needs.
     */
    CAUDAO_REJECTED_HALF_OPEN = 2,
    /**
     * The circuit is forced open.
     */
    CAUDAO_REJECTED_FORCED_OPEN = 3,
    /**
     * The circuit has just closed, and admits only a share of the calls.
     */
    CAUDAO_REJECTED_RAMP_UP = 4,
    /**
     * `max_concurrent` calls are in flight.
     */
    CAUDAO_REJECTED_FULL = 5,
} caudao_reject_reason;

/**
 * Where a circuit stands.
 */
typedef enum caudao_state {
    /**
     * Calls run, and failures can open the circuit.
     */
    CAUDAO_STATE_CLOSED = 0,
    /**
     * Calls are rejected until the open period is over.
     */
    CAUDAO_STATE_OPEN = 1,
    /**
     * A few calls run as probes; the rest are rejected.
     */
    CAUDAO_STATE_HALF_OPEN = 2,
    /**
     * Calls are rejected until further notice.
     */
    CAUDAO_STATE_FORCED_OPEN = 3,
    /**
     * Calls run, and nothing opens the circuit.
     */
    CAUDAO_STATE_FORCED_CLOSED = 4,
} caudao_state;

/**
 * A circuit breaker for one service.
 */
typedef struct caudao_breaker caudao_breaker;

/**
 * A clock for tests. It starts at zero, moves only when told, and may serve many breakers.
 */
typedef struct caudao_clock caudao_clock;

/**
 * A duration in milliseconds. It may have a fraction.
 */
typedef double caudao_ms;

/**
 * A breaker's options. Start from `caudao_options_new()`, which leaves each `CAUDAO_UNSET`.
 *
 * Later releases add fields at the end. `size` tells the library which ones a program has, so
 * the program needs no rebuilding.
 */
typedef struct caudao_options {
    /**
     * Set by `caudao_options_new`.
     */
    size_t size;
    /**
     * A manual clock, for tests. NULL: not given.
     */
    const struct caudao_clock *clock;
    /**
     * Open on this many failures in a row, in place of the default rule.
     */
    int64_t consecutive_failures;
    /**
     * Open when this share of the window's results, above 0 and at most 1, failed. Default: off.
     */
    double failure_rate;
    /**
     * The time that `failure_rate` looks back over. Default: 10 s.
     */
    caudao_ms window;
    /**
     * Look at the last so many results, in place of `window`. Default: off.
     */
    int64_t window_calls;
    /**
     * The fewest results that `failure_rate` needs. Default: 10, or `window_calls` if smaller.
     */
    int64_t min_calls;
    /**
     * A call that has run this long is a failure, even if it never returns. Default: off.
     */
    caudao_ms slow_call;
    /**
     * The open period. Default: 3 s, or what the default rule finds fitting.
     */
    caudao_ms open_for;
    /**
     * Double the period after each failed recovery, up to this. Default: off.
     */
    caudao_ms max_open_for;
    /**
     * Shorten each period by a random share of at most this, from 0 to 1. Default: 0.
     */
    double jitter;
    /**
     * The cap on a server's Retry-After hint. Default: 60 s.
     */
    caudao_ms max_retry_after;
    /**
     * The successes that close a half-open circuit. Default: 1.
     */
    int64_t probes;
    /**
     * An unreported probe gives up its slot after this. Default: 10 s.
     */
    caudao_ms probe_timeout;
    /**
     * After recovery, raise the admitted share from 10% to 100% over this time. Default: off.
     */
    caudao_ms ramp_up;
    /**
     * The most calls in flight, probes aside, or `CAUDAO_AUTO`. Default: off.
     */
    int64_t max_concurrent;
    /**
     * If true, decide and report as usual, but reject nothing. Default: false.
     */
    int64_t shadow;
    /**
     * The default rule, which is on unless `consecutive_failures` or `failure_rate` is given.
     * If true, it works beside those, and `open_for` and `max_open_for` only bound its period.
     */
    int64_t adaptive;
    /**
     * `caudao_cancelled` is a failure if the call had waited this long. Default: 0.5 s, or the
     * usual latency once the default rule knows it.
     */
    caudao_ms cancel_counts_after;
    /**
     * If true, throttling such as an HTTP 429 is a failure. Default: false, and it is ignored.
     */
    int64_t count_throttling;
} caudao_options;

/**
 * Permission to make one call, or the reason that there is none. It can live on the stack.
 *
 * Reporting a permit clears it. Reporting one that is cleared, rejected or all zeros does
 * nothing. A permit may be moved, but only one copy may be reported, and one that is never
 * reported leaks its breaker and its `max_concurrent` slot.
 */
typedef struct caudao_permit {
    /**
     * Private.
     */
    const void *reference;
    /**
     * Private.
     */
    uint64_t ticket;
    /**
     * After `CAUDAO_REJECTED_OPEN`, the time until half-open. Otherwise zero.
     */
    caudao_ms retry_after;
    /**
     * Why the call was rejected, if it was.
     */
    enum caudao_reject_reason reject_reason;
} caudao_permit;

/**
 * A change of state. It and its text are valid until the listener returns. Later releases add
 * fields at the end.
 */
typedef struct caudao_event {
    /**
     * The breaker's name.
     */
    const char *name;
    /**
     * The state before.
     */
    enum caudao_state from;
    /**
     * The state after.
     */
    enum caudao_state to;
    /**
     * Why: "consecutive_failures", "failure_rate", "adaptive", "open_elapsed", "probe_failed",
     * "probes_passed", "manual" or "restored".
     */
    const char *reason;
    /**
     * The text of the failure that caused the change, if it has one. Otherwise NULL.
     */
    const char *error;
    /**
     * Why the circuit opened, as `caudao_explain` says it. NULL if it has closed.
     */
    const char *explanation;
    /**
     * A line for the log, which never has `error`. NULL for the changes that probes make
     * during an outage.
     */
    const char *message;
} caudao_event;

/**
 * Hears of a change of state. It may use the breaker. It must return: no `longjmp`, no exception.
 */
typedef void (*caudao_listener_fn)(const struct caudao_event *event, void *context);

/**
 * Frees a listener's context.
 */
typedef void (*caudao_destroy_fn)(void *context);

/**
 * Names a listener. Never zero.
 */
typedef uint64_t caudao_subscription;

/**
 * A breaker's counters at one moment. Totals are exact under threads.
 */
typedef struct caudao_stats {
    /**
     * The state at that moment.
     */
    enum caudao_state state;
    /**
     * Calls ever reported as successes.
     */
    uint64_t successes;
    /**
     * Calls ever reported as failures.
     */
    uint64_t failures;
    /**
     * Calls ever ignored.
     */
    uint64_t ignored;
    /**
     * Calls ever rejected, including those that `shadow` let run.
     */
    uint64_t rejected;
    /**
     * The same, indexed by `caudao_reject_reason`.
     */
    uint64_t rejected_by_reason[8];
    /**
     * Calls that ever outlasted `slow_call`.
     */
    uint64_t slow;
    /**
     * How often the state has changed to open.
     */
    uint64_t opened;
    /**
     * Failures in a row, now.
     */
    uint64_t streak;
    /**
     * Results in the window, now. Zero without `failure_rate`.
     */
    uint64_t window_calls;
    /**
     * Failures in the window, now.
     */
    uint64_t window_failures;
    /**
     * The time until half-open while the circuit is open. Otherwise zero.
     */
    caudao_ms retry_after;
    /**
     * The time since the circuit left closed. Alert on this, since an outage alternates between
     * open and half-open.
     */
    caudao_ms unhealthy_for;
    /**
     * The most calls that may be in flight, now. Zero without `max_concurrent`, and while
     * `CAUDAO_AUTO` sees no need for a limit.
     */
    uint64_t limit;
    /**
     * Calls in flight, now. Zero without `max_concurrent`.
     */
    uint64_t in_flight;
} caudao_stats;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Makes a closed breaker, to be given up with `caudao_release`. On an error `*breaker` is NULL.
 *
 * `name`, of 1 to 1,024 bytes, appears in messages and events. With NULL for `options`, five
 * failures in a row open a new breaker for three seconds. Once it has seen some healthy traffic,
 * it opens only on failures that go on, and on calls that hang.
 */
enum caudao_status caudao_new(const char *name,
                              const struct caudao_options *options,
                              struct caudao_breaker **breaker);

/**
 * Takes one more reference, for an owner that may outlive yours. Returns `breaker`.
 */
struct caudao_breaker *caudao_retain(struct caudao_breaker *breaker);

/**
 * Gives up a reference. The last one removes the listeners. NULL is allowed.
 *
 * Permits that are still out stay valid, on any thread; the memory goes with the last of them.
 */
void caudao_release(struct caudao_breaker *breaker);

/**
 * The breaker's name, valid for as long as the breaker. NULL for NULL.
 */
const char *caudao_name(const struct caudao_breaker *breaker);

/**
 * Opens the circuit afresh for `open_for`.
 */
enum caudao_status caudao_trip(struct caudao_breaker *breaker);

/**
 * Rejects every call until further notice.
 */
enum caudao_status caudao_force_open(struct caudao_breaker *breaker);

/**
 * Admits every call and never opens, until further notice.
 */
enum caudao_status caudao_force_closed(struct caudao_breaker *breaker);

/**
 * Closes the circuit, with no history and no ramp. The lifetime counters stay.
 */
enum caudao_status caudao_reset(struct caudao_breaker *breaker);

/**
 * Changes the options that are not `CAUDAO_UNSET`, and keeps the state, the counters and the
 * listeners. A new clock resets the breaker. If an option is wrong, nothing changes.
 */
enum caudao_status caudao_reconfigure(struct caudao_breaker *breaker,
                                      const struct caudao_options *options);

/**
 * Gives the state as JSON text that a breaker in any language can restore.
 * Free `*text` with `caudao_free_text`. On an error it is NULL.
 */
enum caudao_status caudao_export_state(struct caudao_breaker *breaker, char **text);

/**
 * Frees text that this library has given out, which must be unchanged. NULL is allowed.
 */
void caudao_free_text(char *text);

/**
 * Loads exported state, less the wall time that has passed. Bad text changes nothing.
 */
enum caudao_status caudao_restore_state(struct caudao_breaker *breaker, const char *text);

/**
 * Makes a clock. Never NULL.
 */
struct caudao_clock *caudao_clock_new(void);

/**
 * Moves a clock forward.
 */
enum caudao_status caudao_clock_advance(struct caudao_clock *clock, caudao_ms by);

/**
 * Frees a clock. Breakers that use it go on, with time standing still. NULL is allowed.
 */
void caudao_clock_free(struct caudao_clock *clock);

/**
 * Reports a response by its HTTP status. 408, and 5xx except 501 and 505, are failures. 429, and
 * 403 with a Retry-After header, are throttling. Any other from 100 to 599 is a success, and any
 * other number, such as the 0 that stands for no response, is a failure.
 *
 * `retry_after` is the text of that header, or NULL. Text that is no time or date is no hint.
 */
enum caudao_status caudao_report_http(struct caudao_permit *permit,
                                      int http_status,
                                      const char *retry_after);

/**
 * Reports an error by its code, in a `family` such as `CAUDAO_SQLSTATE`. If the code is not known
 * or is NULL, `http_status` decides, and if that is 0 the call is a failure.
 *
 * If `family` is invalid, the call is reported as if it had no code, and the status says why.
 */
enum caudao_status caudao_report_code(struct caudao_permit *permit,
                                      int family,
                                      const char *code,
                                      int http_status);

/**
 * Reports a call by a code that is a number: of `CAUDAO_GRPC`, `CAUDAO_MYSQL` or `CAUDAO_SQLITE`.
 * 0 is a success, and a code that is not known is a failure.
 *
 * With another `family`, no code is known, and the status says why.
 */
enum caudao_status caudao_report_number(struct caudao_permit *permit, int family, int code);

/**
 * Calls `listener` for each change of state: in order, one at a time, with no lock held, and on
 * a thread that is using the breaker. `context`, `destroy` and `subscription` may be NULL.
 *
 * `destroy` is called once, when the listener has been removed and is no longer running. It is
 * not called if this function fails.
 */
enum caudao_status caudao_on_state_change(struct caudao_breaker *breaker,
                                          caudao_listener_fn listener,
                                          void *context,
                                          caudao_destroy_fn destroy,
                                          caudao_subscription *subscription);

/**
 * Removes a listener, unless it is gone already. It does not wait for a call that another thread
 * is making, so with threads leave the context for `destroy` to free.
 */
enum caudao_status caudao_unsubscribe(struct caudao_breaker *breaker,
                                      caudao_subscription subscription);

/**
 * Says why the circuit opened, as in "5 calls failed in a row over 40 ms, the last with HTTP 503".
 * Free `*text` with `caudao_free_text`. It is NULL while the circuit is closed, and on an error.
 */
enum caudao_status caudao_explain(struct caudao_breaker *breaker, char **text);

/**
 * Sums up `count` breakers as JSON, for a health check. Free `*json` with `caudao_free_text`.
 * On an error it is NULL.
 */
enum caudao_status caudao_health(struct caudao_breaker *const *breakers, size_t count, char **json);

/**
 * What `caudao_options_new` calls, for languages that cannot use an inline function.
 * `size` is `sizeof *options`.
 */
enum caudao_status caudao_options_init(struct caudao_options *options, size_t size);

/**
 * Asks permission for one call. After `CAUDAO_OK`, make the call and report the permit.
 *
 * After `CAUDAO_CIRCUIT_OPEN` or `CAUDAO_BULKHEAD_FULL`, do not make it; the permit says why.
 */
enum caudao_status caudao_acquire(struct caudao_breaker *breaker, struct caudao_permit *permit);

/**
 * Reports that the service answered, even if its answer was "no".
 */
enum caudao_status caudao_success(struct caudao_permit *permit);

/**
 * Reports that the service is in trouble.
 */
enum caudao_status caudao_failure(struct caudao_permit *permit);

/**
 * `caudao_failure` with details, which matter if this failure opens the circuit.
 *
 * `error` goes into the event, and may be NULL. `retry_after` is the server's hint, or zero: the
 * open period is at least that, up to `max_retry_after`. If either is invalid, the failure is
 * still reported without it, and the status says what was wrong.
 */
enum caudao_status caudao_failure_with(struct caudao_permit *permit,
                                       const char *error,
                                       caudao_ms retry_after);

/**
 * `caudao_failure` with the name of the error's kind, such as "ECONNREFUSED". The name goes into
 * explanations and logs, so it must hold no secret. `error` goes only into the event. Either may
 * be NULL, and bytes that are not UTF-8 are replaced.
 */
enum caudao_status caudao_failure_as(struct caudao_permit *permit,
                                     const char *kind,
                                     const char *error);

/**
 * Reports that the call says nothing about the service.
 */
enum caudao_status caudao_ignore(struct caudao_permit *permit);

/**
 * Reports that the caller gave up after `waited`, and nothing says why: a failure if that is at
 * least `cancel_counts_after`, and otherwise ignored. If `waited` is invalid, the call is
 * ignored and the status says why.
 */
enum caudao_status caudao_cancelled(struct caudao_permit *permit, caudao_ms waited);

/**
 * Lets go of a permit that may be unreported: a success after `caudao_answered`, and otherwise
 * ignored. It suits a clean-up label or `__attribute__((cleanup))`. C++ has `caudao.hpp`.
 */
enum caudao_status caudao_abandon(struct caudao_permit *permit);

/**
 * Notes that the service has begun to answer. This stops the `slow_call` clock, and passes a
 * probe at once. The permit is still to be reported.
 */
enum caudao_status caudao_answered(struct caudao_permit *permit);

/**
 * Sets the fields of `*options` that `entries` name, and leaves the rest. On an error it changes
 * nothing.
 *
 * `entries` is like `environ`: "KEY=value" texts, and then NULL. Each key that begins with
 * `prefix` must be an option, as in "DB_OPEN_FOR=30s" for the prefix "DB". A duration needs its
 * unit. With NULL for `prefix`, every key must be an option.
 */
enum caudao_status caudao_parse_options(struct caudao_options *options,
                                        char *const *entries,
                                        const char *prefix);

/**
 * Reads a breaker's options, such that one made from them would behave the same. The clock is
 * left NULL. `size` is `sizeof *options`.
 */
enum caudao_status caudao_get_options(struct caudao_breaker *breaker,
                                      struct caudao_options *options,
                                      size_t size);

/**
 * A `caudao_state` as every language spells it, such as "half_open". Static, and never NULL.
 */
const char *caudao_state_name(int state);

/**
 * A `caudao_reject_reason` as every language spells it, such as "full". Static, and never NULL.
 */
const char *caudao_reject_reason_name(int reason);

/**
 * Reads the state.
 */
enum caudao_status caudao_get_state(struct caudao_breaker *breaker, enum caudao_state *state);

/**
 * Reads the counters. `size` is `sizeof *stats`, so that later releases can add fields.
 */
enum caudao_status caudao_get_stats(struct caudao_breaker *breaker,
                                    struct caudao_stats *stats,
                                    size_t size);

/**
 * Whether a `caudao_status` means that the breaker rejected the call.
 */
bool caudao_is_rejection(int status);

/**
 * What a `caudao_status` means, as static text. Never NULL.
 */
const char *caudao_strerror(int status);

/**
 * The full message of this thread's latest error or rejection; empty before the first.
 * It is valid until this thread's next one.
 */
const char *caudao_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

/**
 * Options with none given. Set the fields that you need.
 */
static inline caudao_options caudao_options_new(void) {
    caudao_options options;
    caudao_options_init(&options, sizeof options);
    return options;
}

#endif  /* CAUDAO_H */
