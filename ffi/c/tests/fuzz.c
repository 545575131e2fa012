/*
 * Calls the entry points in a seeded random order, with odd numbers, mangled text and NULL, and
 * from inside listeners. The sanitizers check memory, and the library's overflow checks are on.
 * A failure names its seed; give that as the argument to run it alone.
 */
#include "check.h"

#include <float.h>
#include <math.h>

#define ANY(array) ((array)[below(sizeof(array) / sizeof *(array))])
#define OR_NULL(pointer) (below(20) ? (pointer) : NULL)

/* How far calls from listeners may nest. */
enum { DEEPEST = 3 };

static caudao_breaker *breakers[3];
static caudao_clock *clocks[2];
static caudao_permit permits[6];
static caudao_subscription subscriptions[4];
static int listening, depth;
/* How often each status came, from CAUDAO_INTERNAL_ERROR up. */
static long statuses[CAUDAO_BULKHEAD_FULL - CAUDAO_INTERNAL_ERROR + 1];

static size_t below(size_t limit) {
    return (size_t)rand() % limit;
}

static double any_number(void) {
    static const double odd[] = {
        0,      -0.0, -1,      1e-7,    5e-7, 0.5,      31536e6,   31536e6 + 1, 0x1p31,
        0x1p63, 1e13, DBL_MAX, DBL_MIN, NAN,  INFINITY, -INFINITY, CAUDAO_OFF,  CAUDAO_UNSET};
    return below(4) ? 1.0 + below(5000) : ANY(odd);
}

static int64_t any_count(void) {
    static const int64_t odd[] = {0,         -1,        10000,     1000000,   1000001,
                                  INT32_MAX, INT64_MAX, INT64_MIN, CAUDAO_OFF};
    return below(4) ? 1 + (int64_t)below(4) : ANY(odd);
}

/* Exported state, mangled up to three times. The caller frees it. */
static char *any_text(void) {
    static const char *const scraps[] = {
        "\"",      "{",    "[[[[", "-",  "1e999", "99999999999999999999",
        "\\u0000", "\xff", "\n",   "%s", "9"};
    char *exported, *text = calloc(4096, 1);
    CHECK(text);
    if (caudao_export_state(ANY(breakers), &exported) == CAUDAO_OK) strcpy(text, exported);
    caudao_free_text(exported);
    for (size_t left = below(4); left > 0; left--) {
        char *at = text + below(strlen(text) + 1);
        const char *scrap = ANY(scraps);
        if (below(8) == 0) *at = '\0';
        if (below(8) == 0 && *at) *at = (char)below(256);
        memmove(at + strlen(scrap), at, strlen(at) + 1);
        memcpy(at, scrap, strlen(scrap));
    }
    return text;
}

static caudao_options any_options(void) {
    caudao_options o = caudao_options_new();
    int64_t *counts[] = {
        &o.consecutive_failures, &o.window_calls, &o.min_calls, &o.probes,
        &o.max_concurrent,       &o.shadow,       &o.adaptive,  &o.count_throttling};
    double *times[] = {&o.window,          &o.slow_call,     &o.open_for, &o.max_open_for,
                       &o.max_retry_after, &o.probe_timeout, &o.ramp_up,  &o.cancel_counts_after};
    double *shares[] = {&o.failure_rate, &o.jitter};
    for (size_t left = below(3); left > 0; left--) {
        if (below(2)) *ANY(counts) = any_count();
        if (below(2)) *ANY(times) = any_number();
        if (below(2)) *ANY(shares) = any_number() / (below(4) ? 5000 : 1);
    }
    o.clock = OR_NULL(ANY(clocks));
    if (below(30) == 0)
        o.size = below(2) ? below(offsetof(caudao_options, count_throttling)) : SIZE_MAX - below(2);
    return o;
}

static void act(void);

static void meddle(const caudao_event *event, void *context) {
    CHECK(event->from != event->to && strlen(event->name) > 0 && strlen(event->reason) > 0);
    CHECK(!event->error || strlen(event->error) < 4096);
    ++*(int *)context;
    if (below(3) == 0) act();
}

static void forget(void *context) {
    listening--;
    free(context);
}

static caudao_status listen_to(caudao_breaker *breaker) {
    int *heard = calloc(1, sizeof *heard);
    listening++;
    caudao_status status = caudao_on_state_change(breaker, OR_NULL(meddle), heard, forget,
                                                  OR_NULL(&ANY(subscriptions)));
    if (status != CAUDAO_OK) forget(heard);
    return status;
}

static caudao_status replace(caudao_breaker **slot, const char *name) {
    caudao_options options = any_options();
    caudao_breaker *old = *slot;
    caudao_status status = caudao_new(name, OR_NULL(&options), slot);
    CHECK((status == CAUDAO_OK) == (*slot != NULL));
    caudao_release(old);
    return status;
}

/* The old permit is moved out first, since a listener may use the slot meanwhile. */
static caudao_status acquire_into(caudao_permit *slot, caudao_breaker *breaker) {
    caudao_permit permit;
    caudao_status status = caudao_acquire(breaker, &permit);
    CHECK(caudao_is_rejection(status) == (permit.reject_reason != CAUDAO_NOT_REJECTED));
    caudao_permit old = *slot;
    *slot = permit;
    OK(below(3) ? caudao_failure(&old) : caudao_success(&old));
    return status;
}

static caudao_status ask(caudao_breaker *breaker) {
    char *answer;
    caudao_status status =
        below(2) ? caudao_explain(breaker, &answer) : caudao_health(breakers, below(4), &answer);
    caudao_free_text(answer);
    return status;
}

static caudao_status any_call(caudao_breaker *breaker, caudao_permit *permit, const char *text) {
    static caudao_status (*const reports[])(caudao_permit *) = {
        caudao_success, caudao_failure, caudao_ignore, caudao_abandon, caudao_answered};
    static caudao_status (*const commands[])(caudao_breaker *) = {
        caudao_trip, caudao_force_open, caudao_force_closed, caudao_reset, caudao_reset};
    caudao_options options = any_options();
    caudao_stats stats;
    caudao_state state;
    switch (below(32)) {
    case 0:
        return replace(&ANY(breakers), text);
    case 1:
        return caudao_reconfigure(breaker, OR_NULL(&options));
    case 2:
        return caudao_restore_state(breaker, text);
    case 3:
        return ANY(commands)(breaker);
    case 4:
        return listen_to(breaker);
    case 5:
        return caudao_unsubscribe(breaker, ANY(subscriptions));
    case 6:
        return caudao_get_stats(breaker, OR_NULL(&stats), sizeof stats - below(2));
    case 7:
        return caudao_get_state(breaker, OR_NULL(&state));
    case 8:
        return caudao_failure_with(permit, text, any_number());
    case 9:
        return caudao_cancelled(permit, any_number());
    case 10 ... 12:
        return caudao_clock_advance(OR_NULL(ANY(clocks)), any_number());
    case 13 ... 15:
        return ANY(reports)(permit);
    case 16:
        return caudao_report_http(permit, (int)below(700), text);
    case 17:
        return caudao_report_code(permit, (int)below(8), text, (int)any_count());
    case 18:
        return caudao_report_number(permit, (int)below(8), (int)any_count());
    case 19:
        return caudao_failure_as(permit, text, text);
    case 20:
        return caudao_get_options(breaker, OR_NULL(&options), sizeof options - below(2));
    case 21:
        return caudao_parse_options(&options, (char *[]){"JITTER=5%", (char *)text, NULL}, NULL);
    case 22:
        return ask(breaker);
    default:
        return acquire_into(&ANY(permits), breaker);
    }
}

static void act(void) {
    if (depth == DEEPEST) return;
    depth++;
    char *text = any_text();
    caudao_status status = any_call(OR_NULL(ANY(breakers)), OR_NULL(&ANY(permits)), OR_NULL(text));
    CHECK(status > CAUDAO_INTERNAL_ERROR && status <= CAUDAO_BULKHEAD_FULL);
    CHECK(status == CAUDAO_OK || strlen(caudao_last_error()) > 0);
    statuses[status - CAUDAO_INTERNAL_ERROR]++;
    free(text);
    depth--;
}

static void run(int seed) {
    snprintf(doing, sizeof doing, "seed %d", seed);
    srand(seed);
    depth = 0;
    for (size_t i = 0; i < 2; i++)
        clocks[i] = caudao_clock_new();
    for (size_t i = 0; i < 3; i++)
        breakers[i] = make(usual_options(ANY(clocks)));
    for (int step = 0; step < 200; step++)
        act();
    depth = DEEPEST;
    for (size_t i = 0; i < 3; i++)
        caudao_release(breakers[i]), breakers[i] = NULL;
    for (size_t i = 0; i < 2; i++)
        caudao_clock_free(clocks[i]), clocks[i] = NULL;
    for (size_t i = 0; i < 6; i++)
        OK(caudao_abandon(&permits[i]));
    CHECK(listening == 0);
}

int main(int argc, char **argv) {
    if (argc == 2) return run(atoi(argv[1])), 0;
    int seeds = repeats(100, 10000);
    for (int seed = 1; seed <= seeds; seed++)
        run(seed);
    for (size_t i = 1; i < sizeof statuses / sizeof *statuses; i++)
        CHECK(statuses[i] > 0);
    printf("ok %d random runs\n", seeds);
    return 0;
}
