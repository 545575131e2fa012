/* Statuses and codes, which the library judges. It replays the statuses in tests/http too. */
#include "records.h"

#include <limits.h>
#include <strings.h>

static caudao_clock *manual;
static caudao_breaker *breaker;
static caudao_permit permit;
static char cause[64];

static void keep_cause(const caudao_event *event, void *context) {
    (void)context;
    snprintf(cause, sizeof cause, "%s", event->error ? event->error : "(none)");
}

/* A permit from a new breaker, which one failure opens. */
static caudao_permit *fresh(bool count_throttling) {
    caudao_options options = caudao_options_new();
    options.consecutive_failures = 1;
    options.count_throttling = count_throttling;
    options.clock = manual;
    caudao_release(breaker);
    breaker = make(options);
    OK(caudao_on_state_change(breaker, keep_cause, NULL, NULL, NULL));
    permit = admitted(breaker);
    return &permit;
}

static bool counted(const char *outcome) {
    caudao_stats stats = stats_of(breaker);
    CHECK(stats.successes + stats.failures + stats.ignored == 1);
    return same(outcome, stats.successes ? "success" : stats.failures ? "failure" : "ignored");
}

static void shared_http_cases(void) {
    static record table;
    FILE *file = fopen("target/c/http.records", "rb");
    int replayed = 0;
    while (read_record(file, table)) {
        if (text(table, "expect.error")) continue;
        snprintf(doing, sizeof doing, "%s", text(table, "name"));

        const char *head = text(table, "server.send");
        char header[64], *hint = NULL;
        for (const char *line = head; line; line = strchr(line + 1, '\n')) {
            if (strncasecmp(line, "\nRetry-After:", 13) != 0) continue;
            snprintf(hint = header, sizeof header, "%.*s", (int)strcspn(line + 13, "\r"),
                     line + 13);
        }
        bool count_throttling = same(text(table, "options.count_throttling"), "true");
        OK(caudao_report_http(fresh(count_throttling), atoi(head + strlen("HTTP/1.1")), hint));
        CHECK(counted(text(table, "expect.outcome")));
        CHECK(stats_of(breaker).retry_after == number(table, "expect.open_for") * 1000);
        replayed++;
    }
    CHECK(replayed > 40);
    fclose(file);
}

static void a_number_that_is_no_status_is_a_failure(void) {
    const int numbers[] = {0, -1, 99, 600, 65536 + 200, INT_MIN};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        OK(caudao_report_http(fresh(false), numbers[i], "\xff"));
        CHECK(counted("failure"));
    }
    OK(caudao_report_http(fresh(false), 503, NULL));
    CHECK(same(cause, "HTTP 503"));
}

static void codes_in_each_family(void) {
    const struct {
        int family, http_status;
        const char *code, *outcome;
    } rows[] = {
        {CAUDAO_GRPC, 0, "NOT_FOUND", "success"},
        {CAUDAO_SQLSTATE, 0, "23505", "success"},
        {CAUDAO_SQLSTATE, 0, NULL, "failure"},
        {CAUDAO_MYSQL, 0, "1062", "success"},
        {CAUDAO_SQLITE, 0, "SQLITE_CONSTRAINT", "success"},
        {CAUDAO_REDIS, 0, "ERR unknown command '\xff'", "success"},
        {CAUDAO_REDIS, 0, "LOADING Redis is loading", "failure"},
        {CAUDAO_AWS, 503, "SlowDown", "ignored"},
        {CAUDAO_AWS, 404, "NoSuchKey", "success"},
        {CAUDAO_AWS, 200, "NoSuchKey", "failure"},
        {CAUDAO_SQLSTATE, 0, "57P01", "failure"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        OK(caudao_report_code(fresh(false), rows[i].family, rows[i].code, rows[i].http_status));
        CHECK(counted(rows[i].outcome));
    }
    CHECK(same(cause, "57P01"));
}

static void numbers_in_each_family(void) {
    const struct {
        int family, code;
        const char *outcome;
    } rows[] = {
        {CAUDAO_GRPC, 5, "success"},      {CAUDAO_GRPC, 8, "ignored"},
        {CAUDAO_GRPC, -5, "failure"},     {CAUDAO_MYSQL, 0, "success"},
        {CAUDAO_MYSQL, 1062, "success"},  {CAUDAO_SQLITE, 101, "success"},
        {CAUDAO_SQLITE, 2067, "success"}, {CAUDAO_MYSQL, 2013, "failure"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        OK(caudao_report_number(fresh(false), rows[i].family, rows[i].code));
        CHECK(counted(rows[i].outcome));
    }
    CHECK(same(cause, "code 2013"));
    OK(caudao_report_number(fresh(true), CAUDAO_GRPC, 8));
    CHECK(counted("failure"));
}

static void a_wrong_family_is_refused_and_still_frees_the_permit(void) {
    CHECK(caudao_report_code(fresh(false), 0, "23505", 0) == CAUDAO_INVALID_ARGUMENT);
    CHECK(counted("failure") && strstr(caudao_last_error(), "family is 0"));
    CHECK(caudao_report_number(fresh(false), CAUDAO_SQLSTATE, 23505) == CAUDAO_INVALID_ARGUMENT);
    CHECK(counted("failure") && strstr(caudao_last_error(), "CAUDAO_GRPC"));
    OK(caudao_report_http(&permit, 200, NULL));
    CHECK(counted("failure"));
}

int main(void) {
    manual = caudao_clock_new();
    RUN(shared_http_cases);
    RUN(a_number_that_is_no_status_is_a_failure);
    RUN(codes_in_each_family);
    RUN(numbers_in_each_family);
    RUN(a_wrong_family_is_refused_and_still_frees_the_permit);
    caudao_release(breaker);
    caudao_clock_free(manual);
    breaker = NULL;
    return 0;
}
