/* Replays tests/scenarios, or the folder in CAUDAO_SCENARIOS, through the public API. */
#include "check.h"

#include <glob.h>
#include <jansson.h>
#include <math.h>

typedef struct {
    const char *name;
    caudao_permit permit;
    caudao_ms began;
} call;

typedef struct {
    const char *name;
    caudao_breaker *breaker;
    caudao_clock *clock;
    json_t *events;
    char *exported;
    caudao_ms now;
    /* Ends in one with no name. */
    call *calls;
} run;

static const char *text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* Scenarios are in seconds. Null gives zero, which is how this API says "none". */
static caudao_ms ms(const json_t *seconds) {
    return json_number_value(seconds) * 1000;
}

static bool same_ms(caudao_ms actual, const json_t *seconds) {
    return llround(actual * 1e6) == llround(ms(seconds) * 1e6);
}

static double number(const json_t *value, double scale) {
    if (json_is_null(value)) return CAUDAO_OFF;
    if (json_is_boolean(value)) return json_is_true(value);
    if (json_is_string(value)) return strtod(json_string_value(value), NULL);
    return json_number_value(value) * scale;
}

static caudao_options options_from(const json_t *given, const caudao_clock *clock) {
    caudao_options options = caudao_options_new();
    options.clock = clock;
    size_t known = 0;
#define TAKE(field, scale)                                                                         \
    if (json_object_get(given, #field))                                                            \
    known++, options.field = number(json_object_get(given, #field), scale)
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
    CHECK(known == json_object_size(given));
    return options;
}

static void check_status(caudao_status status, const json_t *refused) {
    CHECK(status == (refused ? CAUDAO_INVALID_ARGUMENT : CAUDAO_OK));
    const json_t *mentions = json_object_get(refused, "mentions");
    for (size_t i = 0; i < json_array_size(mentions); i++)
        CHECK(strstr(caudao_last_error(), json_string_value(json_array_get(mentions, i))));
}

static void record(const caudao_event *event, void *context) {
    run *r = context;
    CHECK(same(event->name, r->name));
    json_array_append_new(r->events,
                          json_pack("{ss ss ss}", "from", caudao_state_name(event->from), "to",
                                    caudao_state_name(event->to), "reason", event->reason));
}

static void new_breaker(run *r, const json_t *step) {
    caudao_release(r->breaker);
    json_array_clear(r->events);
    caudao_options options = options_from(json_object_get(step, "options"), r->clock);
    check_status(caudao_new(r->name, &options, &r->breaker), json_object_get(step, "refused"));
    if (r->breaker) OK(caudao_on_state_change(r->breaker, record, r, NULL, NULL));
}

static call *call_of(run *r, const json_t *step) {
    call *found = r->calls;
    while (found->name && !same(found->name, text(step, "permit")))
        found++;
    found->name = text(step, "permit");
    return found;
}

static caudao_permit *permit_of(run *r, const json_t *step) {
    return &call_of(r, step)->permit;
}

static void expect(run *r, json_t *step) {
    caudao_stats stats = stats_of(r->breaker);
#define COUNT(field) #field, (json_int_t)stats.field
    json_t *plain = json_pack("{ss ss sI sI sI sI sI sI sI sI sI}", "do", "expect", "state",
                              caudao_state_name(stats.state), COUNT(successes), COUNT(failures),
                              COUNT(ignored), COUNT(rejected), COUNT(slow), COUNT(opened),
                              COUNT(streak), COUNT(window_calls), COUNT(window_failures));
    const char *key;
    json_t *expected;
    json_object_foreach(step, key, expected) {
        if (same(key, "retry_after")) {
            CHECK(same_ms(stats.retry_after, expected));
        } else if (same(key, "unhealthy_for")) {
            CHECK(same_ms(stats.unhealthy_for, expected));
        } else if (same(key, "rejected_by_reason")) {
            size_t checked = 0;
            for (int reason = CAUDAO_REJECTED_OPEN; reason <= CAUDAO_REJECTED_FULL; reason++) {
                const json_t *count = json_object_get(expected, caudao_reject_reason_name(reason));
                if (!count) continue;
                CHECK(json_integer_value(count) == (json_int_t)stats.rejected_by_reason[reason]);
                checked++;
            }
            CHECK(checked == json_object_size(expected));
        } else {
            CHECK(json_equal(json_object_get(plain, key), expected));
        }
    }
    json_decref(plain);
}

static void take_step(run *r, json_t *step) {
    const char *verb = text(step, "do");
    const json_t *hint = json_object_get(step, "retry_after");
    const json_t *refused = json_object_get(step, "refused");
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
        OK(caudao_failure_with(permit_of(r, step), NULL, ms(hint)));
    } else if (same(verb, "ignore")) {
        OK(caudao_ignore(permit_of(r, step)));
    } else if (same(verb, "drop")) {
        OK(caudao_abandon(permit_of(r, step)));
    } else if (same(verb, "answered")) {
        OK(caudao_answered(permit_of(r, step)));
    } else if (same(verb, "advance")) {
        OK(caudao_clock_advance(r->clock, ms(json_object_get(step, "seconds"))));
        r->now += ms(json_object_get(step, "seconds"));
    } else if (same(verb, "trip")) {
        OK(caudao_trip(r->breaker));
    } else if (same(verb, "force_open")) {
        OK(caudao_force_open(r->breaker));
    } else if (same(verb, "force_closed")) {
        OK(caudao_force_closed(r->breaker));
    } else if (same(verb, "reset")) {
        OK(caudao_reset(r->breaker));
    } else if (same(verb, "reconfigure")) {
        caudao_options options = options_from(json_object_get(step, "options"), NULL);
        check_status(caudao_reconfigure(r->breaker, &options), refused);
    } else if (same(verb, "new_clock")) {
        caudao_clock_free(r->clock);
        r->clock = caudao_clock_new();
        caudao_options options = options_from(NULL, r->clock);
        OK(caudao_reconfigure(r->breaker, &options));
    } else if (same(verb, "new_breaker")) {
        new_breaker(r, step);
    } else if (same(verb, "export")) {
        caudao_free_text(r->exported);
        OK(caudao_export_state(r->breaker, &r->exported));
        const char *start = text(step, "starts_with") ? text(step, "starts_with") : "{";
        CHECK(strncmp(r->exported, start, strlen(start)) == 0);
    } else if (same(verb, "restore")) {
        const char *saved = text(step, "text") ? text(step, "text") : r->exported;
        CHECK(caudao_restore_state(r->breaker, saved) ==
              (refused ? CAUDAO_INVALID_SAVED_STATE : CAUDAO_OK));
    } else if (same(verb, "events")) {
        CHECK(json_equal(r->events, json_object_get(step, "events")));
        json_array_clear(r->events);
    } else {
        CHECK(same(verb, "expect"));
        expect(r, step);
    }
}

static void replay(const json_t *scenario) {
    const char *name = text(scenario, "breaker_name");
    run r = {.name = name ? name : "service", .clock = caudao_clock_new(), .events = json_array()};
    snprintf(doing, sizeof doing, "%s", text(scenario, "name"));
    new_breaker(&r, scenario);

    const json_t *steps = json_object_get(scenario, "steps");
    r.calls = calloc(json_array_size(steps) + 1, sizeof *r.calls);
    CHECK(r.calls);
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *step = json_array_get(steps, i);
        const json_t *times = json_object_get(step, "times");
        snprintf(doing, sizeof doing, "%s, step %zu", text(scenario, "name"), i + 1);
        for (json_int_t left = times ? json_integer_value(times) : 1; left > 0; left--)
            take_step(&r, step);
    }

    caudao_release(r.breaker);
    for (size_t i = 0; r.calls[i].name; i++)
        OK(caudao_abandon(&r.calls[i].permit));
    free(r.calls);
    caudao_clock_free(r.clock);
    caudao_free_text(r.exported);
    json_decref(r.events);
}

static bool is_for_c(const json_t *only) {
    for (size_t i = 0; i < json_array_size(only); i++)
        if (same(json_string_value(json_array_get(only, i)), "c")) return true;
    return only == NULL;
}

/* One scenario at a time, since a generated file can hold more than fits in memory. */
static int replay_file(const char *path) {
    FILE *file = fopen(path, "r");
    int replayed = 0;
    char mark;
    CHECK(file && fscanf(file, " %c", &mark) == 1 && mark == '[');
    while (mark != ']') {
        snprintf(doing, sizeof doing, "reading %s", path);
        json_t *scenario = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
        CHECK(scenario && fscanf(file, " %c", &mark) == 1);
        if (is_for_c(json_object_get(scenario, "only"))) {
            replay(scenario);
            replayed++;
        }
        json_decref(scenario);
    }
    fclose(file);
    return replayed;
}

int main(void) {
    const char *folder = getenv("CAUDAO_SCENARIOS");
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.json", folder ? folder : "tests/scenarios");
    glob_t files;
    CHECK(glob(pattern, 0, NULL, &files) == 0);
    int replayed = 0;
    for (size_t file = 0; file < files.gl_pathc; file++)
        replayed += replay_file(files.gl_pathv[file]);
    globfree(&files);
    CHECK(replayed > 0);
    printf("ok %d scenarios\n", replayed);
    return 0;
}
