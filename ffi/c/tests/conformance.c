/* Replays the shared scenarios through the public API. */
#include "records.h"

#include <math.h>

enum { MOST_EVENTS = 1000 };

typedef struct {
    char name[64];
    caudao_permit permit;
    caudao_ms began;
} call;

typedef struct {
    caudao_state from, to;
    char reason[32];
} change;

typedef struct {
    const char *name;
    caudao_breaker *breaker;
    caudao_clock *clock;
    change events[MOST_EVENTS];
    int event_count;
    char *exported;
    caudao_ms now;
    /* Ends in one with no name. */
    call *calls;
} run;

/* Scenarios are in seconds. Null gives zero, which is how this API says "none". */
static caudao_ms ms(const char *step, const char *key) {
    return number(step, key) * 1000;
}

static bool same_ms(caudao_ms actual, caudao_ms expected) {
    return llround(actual * 1e6) == llround(expected * 1e6);
}

static double option(const char *value, double scale) {
    if (same(value, "null")) return CAUDAO_OFF;
    if (same(value, "true") || same(value, "false")) return same(value, "true");
    return strtod(value, NULL) * scale;
}

static caudao_options options_from(const char *step, const caudao_clock *clock) {
    caudao_options options = caudao_options_new();
    options.clock = clock;
    int known = 0;
#define TAKE(field, scale)                                                                         \
    if (text(step, "options." #field))                                                             \
    known++, options.field = option(text(step, "options." #field), scale)
    TAKE(consecutive_failures, 1);
    TAKE(failure_rate, 1);
    TAKE(window, 1000);
    TAKE(window_calls, 1);
    TAKE(min_calls, 1);
    TAKE(slow_call, 1000);
    TAKE(cancel_counts_after, 1000);
    TAKE(open_for, 1000);
    TAKE(max_open_for, 1000);
    TAKE(jitter, 1);
    TAKE(max_retry_after, 1000);
    TAKE(probes, 1);
    TAKE(probe_timeout, 1000);
    TAKE(ramp_up, 1000);
    TAKE(max_concurrent, 1);
    TAKE(shadow, 1);
    TAKE(adaptive, 1);
    TAKE(count_throttling, 1);
    CHECK(known == number(step, "options"));
    return options;
}

static void check_status(caudao_status status, const char *step) {
    CHECK(status == (text(step, "refused") ? CAUDAO_INVALID_ARGUMENT : CAUDAO_OK));
    for (const char *key = step; *key; key = next_key(key))
        if (after(key, "refused.mentions.")) CHECK(strstr(caudao_last_error(), value_of(key)));
}

static void keep_event(const caudao_event *event, void *context) {
    run *r = context;
    CHECK(same(event->name, r->name) && r->event_count < MOST_EVENTS);
    change *kept = &r->events[r->event_count++];
    *kept = (change){.from = event->from, .to = event->to};
    snprintf(kept->reason, sizeof kept->reason, "%s", event->reason);
}

static void new_breaker(run *r, const char *step) {
    caudao_release(r->breaker);
    r->event_count = 0;
    caudao_options options = options_from(step, r->clock);
    check_status(caudao_new(r->name, &options, &r->breaker), step);
    if (r->breaker) OK(caudao_on_state_change(r->breaker, keep_event, r, NULL, NULL));
}

static call *call_of(run *r, const char *step) {
    call *found = r->calls;
    while (*found->name && !same(found->name, text(step, "permit")))
        found++;
    snprintf(found->name, sizeof found->name, "%s", text(step, "permit"));
    return found;
}

static caudao_permit *permit_of(run *r, const char *step) {
    return &call_of(r, step)->permit;
}

static const char *of_event(const char *step, int index, const char *field) {
    char key[64];
    snprintf(key, sizeof key, "events.%d.%s", index, field);
    return text(step, key);
}

static void expect_events(run *r, const char *step) {
    CHECK(r->event_count == number(step, "events"));
    for (int i = 0; i < r->event_count; i++) {
        CHECK(same(caudao_state_name(r->events[i].from), of_event(step, i, "from")));
        CHECK(same(caudao_state_name(r->events[i].to), of_event(step, i, "to")));
        CHECK(same(r->events[i].reason, of_event(step, i, "reason")));
    }
    r->event_count = 0;
}

/* Gives -1 for a key that names no counter. */
static double counter(const caudao_stats *stats, const char *key) {
#define COUNTER(field)                                                                             \
    if (same(key, #field)) return stats->field
    COUNTER(successes);
    COUNTER(failures);
    COUNTER(ignored);
    COUNTER(rejected);
    COUNTER(slow);
    COUNTER(opened);
    COUNTER(streak);
    COUNTER(window_calls);
    COUNTER(window_failures);
    for (int reason = CAUDAO_REJECTED_OPEN; reason <= CAUDAO_REJECTED_FULL; reason++)
        if (same(after(key, "rejected_by_reason."), caudao_reject_reason_name(reason)))
            return stats->rejected_by_reason[reason];
    return -1;
}

static void expect(run *r, const char *step) {
    caudao_stats stats = stats_of(r->breaker);
    for (const char *key = step; *key; key = next_key(key)) {
        if (same(key, "state"))
            CHECK(same(caudao_state_name(stats.state), value_of(key)));
        else if (same(key, "retry_after"))
            CHECK(same_ms(stats.retry_after, ms(step, key)));
        else if (same(key, "unhealthy_for"))
            CHECK(same_ms(stats.unhealthy_for, ms(step, key)));
        else if (!same(key, "do") && !same(key, "rejected_by_reason"))
            CHECK(counter(&stats, key) == number(step, key));
    }
}

static void take_step(run *r, const char *step) {
    const char *verb = text(step, "do");
    caudao_ms hint = ms(step, "retry_after");
    if (same(verb, "calls")) {
        const char *outcome = text(step, "outcome");
        calls(r->breaker, 1,
              same(outcome, "success")   ? caudao_success
              : same(outcome, "failure") ? caudao_failure
                                         : caudao_ignore);
    } else if (same(verb, "acquire") || same(verb, "start")) {
        OK(caudao_acquire(r->breaker, permit_of(r, step)));
        call_of(r, step)->began = r->now;
    } else if (same(verb, "cancel")) {
        OK(caudao_cancelled(permit_of(r, step), r->now - call_of(r, step)->began));
    } else if (same(verb, "rejected")) {
        caudao_permit permit;
        bool full = same(text(step, "reason"), "full");
        CHECK(caudao_acquire(r->breaker, &permit) ==
              (full ? CAUDAO_BULKHEAD_FULL : CAUDAO_CIRCUIT_OPEN));
        CHECK(same(caudao_reject_reason_name(permit.reject_reason), text(step, "reason")));
        CHECK(same_ms(permit.retry_after, hint));
        CHECK(same(caudao_name(r->breaker), r->name));
    } else if (same(verb, "success")) {
        OK(caudao_success(permit_of(r, step)));
    } else if (same(verb, "failure")) {
        OK(caudao_failure_with(permit_of(r, step), NULL, hint));
    } else if (same(verb, "ignore")) {
        OK(caudao_ignore(permit_of(r, step)));
    } else if (same(verb, "drop")) {
        OK(caudao_abandon(permit_of(r, step)));
    } else if (same(verb, "answered")) {
        OK(caudao_answered(permit_of(r, step)));
    } else if (same(verb, "advance")) {
        OK(caudao_clock_advance(r->clock, ms(step, "seconds")));
        r->now += ms(step, "seconds");
    } else if (same(verb, "trip")) {
        OK(caudao_trip(r->breaker));
    } else if (same(verb, "force_open")) {
        OK(caudao_force_open(r->breaker));
    } else if (same(verb, "force_closed")) {
        OK(caudao_force_closed(r->breaker));
    } else if (same(verb, "reset")) {
        OK(caudao_reset(r->breaker));
    } else if (same(verb, "reconfigure")) {
        caudao_options options = options_from(step, NULL);
        check_status(caudao_reconfigure(r->breaker, &options), step);
    } else if (same(verb, "new_clock")) {
        caudao_clock_free(r->clock);
        r->clock = caudao_clock_new();
        caudao_options options = options_from("", r->clock);
        OK(caudao_reconfigure(r->breaker, &options));
    } else if (same(verb, "new_breaker")) {
        new_breaker(r, step);
    } else if (same(verb, "export")) {
        caudao_free_text(r->exported);
        OK(caudao_export_state(r->breaker, &r->exported));
        const char *start = text(step, "starts_with") ? text(step, "starts_with") : "{";
        CHECK(after(r->exported, start));
    } else if (same(verb, "restore")) {
        const char *saved = text(step, "text") ? text(step, "text") : r->exported;
        CHECK(caudao_restore_state(r->breaker, saved) ==
              (text(step, "refused") ? CAUDAO_INVALID_SAVED_STATE : CAUDAO_OK));
    } else if (same(verb, "events")) {
        expect_events(r, step);
    } else {
        CHECK(same(verb, "expect"));
        expect(r, step);
    }
}

static void replay(const char *scenario, FILE *file) {
    const char *name = text(scenario, "breaker_name");
    run r = {.name = name ? name : "service", .clock = caudao_clock_new()};
    snprintf(doing, sizeof doing, "%s", text(scenario, "name"));
    new_breaker(&r, scenario);

    int steps = number(scenario, "steps");
    r.calls = calloc(steps + 1, sizeof *r.calls);
    CHECK(r.calls);
    for (int i = 0; i < steps; i++) {
        static record step;
        snprintf(doing, sizeof doing, "%s, step %d", text(scenario, "name"), i + 1);
        CHECK(read_record(file, step));
        for (int left = text(step, "times") ? number(step, "times") : 1; left > 0; left--)
            take_step(&r, step);
    }

    caudao_release(r.breaker);
    for (size_t i = 0; *r.calls[i].name; i++)
        OK(caudao_abandon(&r.calls[i].permit));
    free(r.calls);
    caudao_clock_free(r.clock);
    caudao_free_text(r.exported);
}

int main(void) {
    static record scenario;
    FILE *file = fopen("target/c/scenarios.records", "rb");
    int replayed = 0;
    for (; read_record(file, scenario); replayed++)
        replay(scenario, file);
    fclose(file);
    CHECK(replayed > 0);
    printf("ok %d scenarios\n", replayed);
    return 0;
}
