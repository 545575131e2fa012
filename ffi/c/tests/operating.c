/* Why a circuit opened, the health summary, and options from text and read back. */
#include "check.h"

#include <stddef.h>

static caudao_clock *manual;
static char explained[256], logged[256];

static void keep(const caudao_event *event, void *context) {
    (void)context;
    snprintf(explained, sizeof explained, "%s", event->explanation ? event->explanation : "");
    snprintf(logged, sizeof logged, "%s", event->message ? event->message : "");
}

static bool explains(caudao_breaker *breaker, const char *expected) {
    char *text;
    OK(caudao_explain(breaker, &text));
    bool holds = expected ? same(text, expected) : !text;
    caudao_free_text(text);
    return holds;
}

static void the_event_the_rejection_and_the_breaker_say_why(void) {
    caudao_breaker *breaker = make(usual_options(manual));
    OK(caudao_on_state_change(breaker, keep, NULL, NULL, NULL));
    calls(breaker, 2, caudao_failure);
    CHECK(explains(breaker, NULL));
    caudao_permit permit = admitted(breaker);
    OK(caudao_report_code(&permit, CAUDAO_SQLSTATE, "08006", 0));

#define WHY "3 calls failed in a row, the last with SQLSTATE 08006"
    CHECK(same(explained, WHY) && explains(breaker, WHY));
    CHECK(same(logged, "circuit \"service\" opened: " WHY "; next probe in 10 s"));
    CHECK(caudao_acquire(breaker, &permit) == CAUDAO_CIRCUIT_OPEN);
    CHECK(same(caudao_last_error(), "circuit \"service\" is open: " WHY "; retry in 10 s"));

    OK(caudao_clock_advance(manual, 10000));
    permit = admitted(breaker);
    CHECK(same(logged, ""));
    OK(caudao_success(&permit));
    CHECK(same(explained, "") && explains(breaker, NULL));
    CHECK(same(logged, "circuit \"service\" is closed (probes_passed)"));
    caudao_release(breaker);
}

static void each_report_names_its_failure_and_never_its_message(void) {
    caudao_options options = usual_options(manual);
    options.consecutive_failures = 1;
    caudao_breaker *breaker = make(options);
    caudao_permit permit;
#define EXPLAINED_AS(report, expected)                                                             \
    (OK(caudao_reset(breaker)), permit = admitted(breaker), OK(report),                            \
     CHECK(explains(breaker, "1 call failed" expected)))
    EXPLAINED_AS(caudao_failure_with(&permit, "password=hunter2", 0), "");
    EXPLAINED_AS(caudao_failure_as(&permit, "ECONNREFUSED", "password=hunter2"),
                 ", the last with ECONNREFUSED");
    EXPLAINED_AS(caudao_failure_as(&permit, "two\nlines", NULL), ", the last with two?lines");
    EXPLAINED_AS(caudao_failure_as(&permit, NULL, NULL), "");
    EXPLAINED_AS(caudao_report_http(&permit, 503, NULL), ", the last with HTTP 503");
    EXPLAINED_AS(caudao_report_number(&permit, CAUDAO_GRPC, 14),
                 ", the last with gRPC UNAVAILABLE");
    EXPLAINED_AS(caudao_report_code(&permit, CAUDAO_REDIS, "LOADING hunter2", 0),
                 ", the last with Redis LOADING");
    caudao_release(breaker);
}

static void health_lists_open_circuits_first(void) {
    caudao_breaker *breakers[] = {make(usual_options(manual)), NULL};
    char *json;
    CHECK(caudao_health(breakers, 2, &json) == CAUDAO_NULL_POINTER && !json);
    caudao_options options = usual_options(manual);
    OK(caudao_new("say \"hi\"", &options, &breakers[1]));
    OK(caudao_trip(breakers[1]));

    OK(caudao_health(breakers, 2, &json));
    CHECK(strstr(json,
                 "{\"healthy\":false,\"total\":2,\"open\":1,\"breakers\":[{\"name\":\"say "
                 "\\\"hi\\\"\",\"state\":\"open\",\"shadow\":false,\"retry_after\":10000.0,"));
    caudao_free_text(json);
    OK(caudao_health(NULL, 0, &json));
    CHECK(strstr(json, "\"healthy\":true,\"total\":0"));
    caudao_free_text(json);
    caudao_release(breakers[0]);
    caudao_release(breakers[1]);
}

static void text_sets_the_options_that_it_names(void) {
    char *entries[] = {"DBUS_ADDRESS=\xff",      "no equals sign",
                       "DB_OPEN_FOR=1m 30s",     "db.failure-rate=50%",
                       "DB_MAX_CONCURRENT=auto", "DB_SHADOW=Yes",
                       "DB_SLOW_CALL=off",       "DB_PROBES=",
                       "DB_RETRY_BUDGET=10%",    NULL};
    caudao_options options = usual_options(manual), expected = options;
    OK(caudao_parse_options(&options, entries, "DB"));
    expected.open_for = 90000;
    expected.failure_rate = 0.5;
    expected.max_concurrent = CAUDAO_AUTO;
    expected.shadow = true;
    expected.slow_call = CAUDAO_OFF;
    CHECK(memcmp(&options, &expected, sizeof options) == 0);
}

static void wrong_text_is_named_and_changes_nothing(void) {
    char *rows[][2] = {{"OPEN_FOR=30", "OPEN_FOR: open_for needs a unit"},
                       {"OPEN_FOUR=3s", "unknown option OPEN_FOUR"},
                       {"SHADOW", "got no value"},
                       {"JITTER=\xff", "must be a share"},
                       {"COUNT_THROTTLING=true", "count_throttling is newer"}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        caudao_options options = caudao_options_new();
        options.size = offsetof(caudao_options, count_throttling);
        char *entries[] = {"PROBES=2", rows[i][0], NULL};
        CHECK(caudao_parse_options(&options, entries, NULL) == CAUDAO_INVALID_ARGUMENT);
        CHECK(strstr(caudao_last_error(), rows[i][1]) && options.probes == CAUDAO_UNSET);
    }
}

static void options_that_are_read_back_make_the_same_breaker(void) {
    caudao_options given = usual_options(manual), read, again;
    given.max_concurrent = CAUDAO_AUTO;
    given.slow_call = 2.5;
    caudao_breaker *breaker = make(given);
    OK(caudao_get_options(breaker, &read, sizeof read));
    CHECK(read.consecutive_failures == 3 && read.open_for == 10000 && read.slow_call == 2.5);
    CHECK(read.max_concurrent == CAUDAO_AUTO && read.failure_rate == CAUDAO_UNSET);
    CHECK(read.max_retry_after == 60000 && read.shadow == false && !read.clock);

    caudao_breaker *twin = make(read);
    OK(caudao_get_options(twin, &again, sizeof again));
    CHECK(memcmp(&read, &again, sizeof read) == 0);
    caudao_release(breaker);
    caudao_release(twin);
}

int main(void) {
    manual = caudao_clock_new();
    RUN(the_event_the_rejection_and_the_breaker_say_why);
    RUN(each_report_names_its_failure_and_never_its_message);
    RUN(health_lists_open_circuits_first);
    RUN(text_sets_the_options_that_it_names);
    RUN(wrong_text_is_named_and_changes_nothing);
    RUN(options_that_are_read_back_make_the_same_breaker);
    caudao_clock_free(manual);
    return 0;
}
