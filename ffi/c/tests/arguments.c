/* Bad arguments, messages, and structs from other releases. */
#include "check.h"

#include <math.h>

#define FAILS(call, status, words) CHECK((call) == (status) && strstr(caudao_last_error(), words))
#define NULL_IS(call, name) FAILS(call, CAUDAO_NULL_POINTER, name " is NULL")

static void listener(const caudao_event *event, void *context) {
    snprintf(context, 64, "%s", event->error ? event->error : "(none)");
}

static void null_pointers_are_errors(void) {
    caudao_options options = caudao_options_new();
    caudao_breaker *breaker = make(options), *made = breaker;
    caudao_permit permit;
    caudao_stats stats;
    caudao_state state;
    char *text;

    NULL_IS(caudao_new(NULL, NULL, &made), "name");
    CHECK(made == NULL);
    NULL_IS(caudao_new("a", NULL, NULL), "breaker");
    NULL_IS(caudao_options_init(NULL, sizeof options), "options");
    NULL_IS(caudao_acquire(breaker, NULL), "permit");
    NULL_IS(caudao_acquire(NULL, &permit), "breaker");
    OK(caudao_success(&permit));
    NULL_IS(caudao_success(NULL), "permit");
    NULL_IS(caudao_failure(NULL), "permit");
    NULL_IS(caudao_failure_with(NULL, "down", 0), "permit");
    NULL_IS(caudao_report_http(NULL, 200, NULL), "permit");
    NULL_IS(caudao_report_code(NULL, CAUDAO_SQLSTATE, "23505", 0), "permit");
    NULL_IS(caudao_report_number(NULL, CAUDAO_GRPC, 5), "permit");
    NULL_IS(caudao_ignore(NULL), "permit");
    NULL_IS(caudao_cancelled(NULL, 0), "permit");
    NULL_IS(caudao_abandon(NULL), "permit");
    NULL_IS(caudao_answered(NULL), "permit");
    NULL_IS(caudao_trip(NULL), "breaker");
    NULL_IS(caudao_force_open(NULL), "breaker");
    NULL_IS(caudao_force_closed(NULL), "breaker");
    NULL_IS(caudao_reset(NULL), "breaker");
    NULL_IS(caudao_reconfigure(NULL, &options), "breaker");
    NULL_IS(caudao_reconfigure(breaker, NULL), "options");
    NULL_IS(caudao_get_state(NULL, &state), "breaker");
    NULL_IS(caudao_get_state(breaker, NULL), "state");
    NULL_IS(caudao_get_stats(NULL, &stats, sizeof stats), "breaker");
    NULL_IS(caudao_get_stats(breaker, NULL, sizeof stats), "stats");
    NULL_IS(caudao_export_state(breaker, NULL), "text");
    NULL_IS(caudao_export_state(NULL, &text), "breaker");
    CHECK(text == NULL);
    NULL_IS(caudao_restore_state(breaker, NULL), "text");
    NULL_IS(caudao_restore_state(NULL, "{}"), "breaker");
    NULL_IS(caudao_on_state_change(NULL, listener, NULL, NULL, NULL), "breaker");
    NULL_IS(caudao_on_state_change(breaker, NULL, NULL, NULL, NULL), "listener");
    NULL_IS(caudao_unsubscribe(NULL, 1), "breaker");
    NULL_IS(caudao_clock_advance(NULL, 1), "clock");
    NULL_IS(caudao_failure_as(NULL, "kind", "down"), "permit");
    NULL_IS(caudao_explain(NULL, &text), "breaker");
    NULL_IS(caudao_explain(breaker, NULL), "text");
    NULL_IS(caudao_health(NULL, 1, &text), "breakers");
    NULL_IS(caudao_health(&breaker, 1, NULL), "json");
    NULL_IS(caudao_parse_options(NULL, &text, NULL), "options");
    NULL_IS(caudao_parse_options(&options, NULL, NULL), "entries");
    NULL_IS(caudao_get_options(NULL, &options, sizeof options), "breaker");
    NULL_IS(caudao_get_options(breaker, NULL, sizeof options), "options");
    CHECK(caudao_name(NULL) == NULL && caudao_retain(NULL) == NULL);
    caudao_release(NULL);
    caudao_clock_free(NULL);
    caudao_free_text(NULL);

    CHECK(stats_of(breaker).successes == 0);
    caudao_release(breaker);
}

static void text_must_be_utf8(void) {
    caudao_breaker *breaker;
    FAILS(caudao_new("caf\xe9", NULL, &breaker), CAUDAO_INVALID_UTF8,
          "name is not UTF-8 at byte 3");

    char name[] = "cầu dao %s";
    OK(caudao_new(name, NULL, &breaker));
    memset(name, 0, sizeof name);
    CHECK(same(caudao_name(breaker), "cầu dao %s"));
    FAILS(caudao_restore_state(breaker, "\xff"), CAUDAO_INVALID_UTF8, "text is not UTF-8");
    FAILS(caudao_restore_state(breaker, "{\"version\":1,\"state\":\"a\\u0000b\"}"),
          CAUDAO_INVALID_SAVED_STATE, "a\\0b");
    caudao_release(breaker);
}

static void oversized_text_is_refused_briefly(void) {
    enum { BYTES = 10000000 };
    char *huge = calloc(BYTES + 1, 1);
    CHECK(huge);
    memset(huge, '[', BYTES);
    caudao_breaker *breaker;
    FAILS(caudao_new(huge, NULL, &breaker), CAUDAO_INVALID_ARGUMENT, "name must be");
    CHECK(strlen(caudao_last_error()) < 300);
    breaker = make(caudao_options_new());
    FAILS(caudao_restore_state(breaker, huge), CAUDAO_INVALID_SAVED_STATE, "the limit is 4096");
    caudao_release(breaker);
    free(huge);
}

static void a_report_with_bad_details_still_frees_the_permit(void) {
    char error[64] = "";
    caudao_breaker *breaker = make(usual_options(NULL));
    OK(caudao_on_state_change(breaker, listener, error, NULL, NULL));

    caudao_permit permit = admitted(breaker);
    FAILS(caudao_cancelled(&permit, -1), CAUDAO_INVALID_ARGUMENT, "waited");
    permit = admitted(breaker);
    FAILS(caudao_failure_with(&permit, "\xff", 0), CAUDAO_INVALID_UTF8, "error is not UTF-8");
    permit = admitted(breaker);
    FAILS(caudao_failure_with(&permit, NULL, NAN), CAUDAO_INVALID_ARGUMENT, "retry_after");
    permit = admitted(breaker);
    FAILS(caudao_failure_with(&permit, "refused", -1), CAUDAO_INVALID_ARGUMENT, "retry_after");
    CHECK(stats_of(breaker).failures == 3 && stats_of(breaker).ignored == 1);
    CHECK(same(error, "refused"));
    OK(caudao_reset(breaker));
    CHECK(same(error, "(none)"));
    caudao_release(breaker);
}

static void long_durations_stay_long_and_nonsense_is_refused(void) {
    caudao_clock *clock = caudao_clock_new();
    caudao_options options = usual_options(clock);
    options.open_for = 2147483648.0;
    caudao_breaker *breaker = make(options), *refused;
    OK(caudao_trip(breaker));

    const caudao_ms nonsense[] = {INFINITY, NAN, -1};
    for (int i = 0; i < 3; i++) {
        options.open_for = nonsense[i];
        FAILS(caudao_new("a", &options, &refused), CAUDAO_INVALID_ARGUMENT, "open_for");
        FAILS(caudao_clock_advance(clock, nonsense[i]), CAUDAO_INVALID_ARGUMENT, "by must");
    }
    caudao_clock_free(clock);
    CHECK(stats_of(breaker).retry_after == 2147483648.0);

    options = caudao_options_new();
    options.probes = -1;
    FAILS(caudao_reconfigure(breaker, &options), CAUDAO_INVALID_ARGUMENT, "probes");
    options.probes = 1;
    options.shadow = 2;
    FAILS(caudao_reconfigure(breaker, &options), CAUDAO_INVALID_ARGUMENT, "shadow");
    options.shadow = 0;
    options.count_throttling = 2;
    FAILS(caudao_reconfigure(breaker, &options), CAUDAO_INVALID_ARGUMENT, "count_throttling");
    caudao_release(breaker);
}

static void structs_can_grow(void) {
    caudao_breaker *breaker;
    caudao_options zeros = {0};
    FAILS(caudao_new("a", &zeros, &breaker), CAUDAO_INVALID_ARGUMENT, "caudao_options_new()");

    struct {
        caudao_options known;
        int64_t added;
    } later;
    memset(&later, 0xff, sizeof later);
    OK(caudao_options_init((caudao_options *)&later, sizeof later));
    later.known.consecutive_failures = 1;
    OK(caudao_new("a", &later.known, &breaker));
    later.added = 7;
    FAILS(caudao_reconfigure(breaker, &later.known), CAUDAO_INVALID_ARGUMENT, "older release");

    struct {
        caudao_stats known;
        uint64_t added;
    } stats = {.added = 7};
    calls(breaker, 1, caudao_failure);
    OK(caudao_get_stats(breaker, (caudao_stats *)&stats, sizeof stats));
    CHECK(stats.known.opened == 1 && stats.added == 0);
    FAILS(caudao_get_stats(breaker, &stats.known, 8), CAUDAO_INVALID_ARGUMENT, "sizeof");
    caudao_release(breaker);
}

static void a_program_built_for_the_first_release_still_runs(void) {
    size_t size = offsetof(caudao_options, count_throttling);
    caudao_options *first = malloc(size);
    caudao_breaker *breaker;
    OK(caudao_options_init(first, size));
    OK(caudao_new("a", first, &breaker));
    free(first);
    caudao_permit permit = admitted(breaker);
    OK(caudao_report_http(&permit, 429, NULL));

    size = offsetof(caudao_stats, limit);
    caudao_stats *stats = malloc(size);
    OK(caudao_get_stats(breaker, stats, size));
    CHECK(stats->ignored == 1);
    free(stats);
    caudao_release(breaker);
}

static void only_max_concurrent_can_be_auto(void) {
    caudao_options options = caudao_options_new();
    options.max_concurrent = CAUDAO_AUTO;
    caudao_breaker *breaker = make(options);
    caudao_permit permit = admitted(breaker);
    CHECK(stats_of(breaker).limit == 0 && stats_of(breaker).in_flight == 1);
    OK(caudao_success(&permit));

    options.max_concurrent = 8;
    OK(caudao_reconfigure(breaker, &options));
    CHECK(stats_of(breaker).limit == 8 && stats_of(breaker).in_flight == 0);
    options.probes = CAUDAO_AUTO;
    FAILS(caudao_reconfigure(breaker, &options), CAUDAO_INVALID_ARGUMENT, "probes");
    caudao_release(breaker);
}

static void statuses_have_messages(void) {
    for (int status = CAUDAO_INTERNAL_ERROR; status <= CAUDAO_BULKHEAD_FULL; status++) {
        CHECK(!same(caudao_strerror(status), caudao_strerror(99)));
        CHECK(caudao_is_rejection(status) ==
              (status == CAUDAO_CIRCUIT_OPEN || status == CAUDAO_BULKHEAD_FULL));
    }
    CHECK(same(caudao_state_name(99), "unknown"));

    caudao_breaker *breaker = make(caudao_options_new());
    caudao_permit permit;
    OK(caudao_force_open(breaker));
    CHECK(caudao_acquire(breaker, &permit) == CAUDAO_CIRCUIT_OPEN);
    OK(caudao_failure(&permit));
    CHECK(stats_of(breaker).failures == 0);
    caudao_release(breaker);
    CHECK(same(caudao_last_error(), "circuit \"service\" is forced open"));
}

int main(void) {
    CHECK(same(caudao_last_error(), ""));
    RUN(null_pointers_are_errors);
    RUN(text_must_be_utf8);
    RUN(oversized_text_is_refused_briefly);
    RUN(a_report_with_bad_details_still_frees_the_permit);
    RUN(long_durations_stay_long_and_nonsense_is_refused);
    RUN(structs_can_grow);
    RUN(a_program_built_for_the_first_release_still_runs);
    RUN(only_max_concurrent_can_be_auto);
    RUN(statuses_have_messages);
    return 0;
}
