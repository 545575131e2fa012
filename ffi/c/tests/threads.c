/* Many threads on one breaker. */
#include "check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static caudao_breaker *breaker;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_here = PTHREAD_COND_INITIALIZER;
static int thread_count, arrivals;

/* A barrier, which macOS lacks. Returns true for the last thread to arrive. */
static bool meet(void) {
    pthread_mutex_lock(&mutex);
    int enough = (arrivals++ / thread_count + 1) * thread_count;
    bool last = arrivals == enough;
    if (last) pthread_cond_broadcast(&all_here);
    while (arrivals < enough)
        pthread_cond_wait(&all_here, &mutex);
    pthread_mutex_unlock(&mutex);
    return last;
}

static void in_threads(int count, void *(*work)(void *)) {
    pthread_t threads[100];
    thread_count = count;
    arrivals = 0;
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void *try_to_probe(void *unused) {
    caudao_permit permit;
    meet();
    caudao_acquire(breaker, &permit);
    meet();
    OK(caudao_success(&permit));
    return unused;
}

static void two_of_a_hundred_callers_probe(void) {
    caudao_clock *clock = caudao_clock_new();
    caudao_options options = usual_options(clock);
    options.probes = 2;
    breaker = make(options);
    for (uint64_t round = 1; round <= 5; round++) {
        OK(caudao_trip(breaker));
        OK(caudao_clock_advance(clock, 10000));
        in_threads(100, try_to_probe);
        CHECK(stats_of(breaker).successes == 2 * round && stats_of(breaker).rejected == 98 * round);
    }
    caudao_release(breaker);
    caudao_clock_free(clock);
}

static void *meet_inside_a_call(void *unused) {
    caudao_permit permit = admitted(breaker);
    meet();
    OK(caudao_success(&permit));
    calls(breaker, 9999, caudao_success);
    return unused;
}

static void calls_overlap_and_totals_are_exact(void) {
    breaker = make(usual_options(NULL));
    in_threads(16, meet_inside_a_call);
    CHECK(stats_of(breaker).successes == 160000);
    caudao_release(breaker);
}

static void *flip(void *unused) {
    for (int i = 0; i < 2500; i++) {
        OK(caudao_force_open(breaker));
        OK(caudao_reset(breaker));
    }
    return unused;
}

static void follow(const caudao_event *event, void *context) {
    caudao_state *last = context;
    CHECK(event->from == *last);
    *last = event->to;
}

static void events_form_a_chain(void) {
    caudao_state last = CAUDAO_STATE_FORCED_CLOSED;
    breaker = make(usual_options(NULL));
    OK(caudao_force_closed(breaker));
    OK(caudao_on_state_change(breaker, follow, &last, NULL, NULL));
    in_threads(4, flip);
    CHECK(last == state_of(breaker));
    caudao_release(breaker);
}

static void *outlive_the_breaker(void *unused) {
    caudao_permit first = admitted(breaker), second = admitted(breaker);
    if (meet()) caudao_release(breaker);
    OK(caudao_success(&first));
    meet();
    OK(caudao_failure(&second));
    return unused;
}

/* AddressSanitizer finds a use after free and a leak alike. */
static void the_breaker_is_released_during_calls(void) {
    for (int round = 0; round < repeats(20, 200); round++) {
        breaker = make(usual_options(NULL));
        in_threads(20, outlive_the_breaker);
    }
    breaker = NULL;
}

static void wait_inside(const caudao_event *event, void *context) {
    meet();
    meet();
    *(caudao_state *)context = event->to;
}

static caudao_subscription subscription;

static void *trip_or_unsubscribe(void *unused) {
    if (meet()) {
        OK(caudao_trip(breaker));
    } else {
        meet();
        OK(caudao_unsubscribe(breaker, subscription));
        meet();
    }
    return unused;
}

static void a_context_lasts_until_its_listener_returns(void) {
    breaker = make(usual_options(NULL));
    void *context = malloc(sizeof(caudao_state));
    OK(caudao_on_state_change(breaker, wait_inside, context, free, &subscription));
    in_threads(2, trip_or_unsubscribe);
    caudao_release(breaker);
}

static void *fail_elsewhere(void *unused) {
    CHECK(caudao_success(NULL) == CAUDAO_NULL_POINTER);
    return unused;
}

static void each_thread_has_its_own_last_error(void) {
    CHECK(caudao_trip(NULL) == CAUDAO_NULL_POINTER);
    in_threads(1, fail_elsewhere);
    CHECK(same(caudao_last_error(), "breaker is NULL"));
}

enum { FLAPPING_THREADS = 64, CALLS_EACH = 400, PROBES = 3, OPEN_FOR = 20 };

/* Relaxed, or the test's own counting would order the threads and hide a race in the library. */
#define COUNT(counter) atomic_fetch_add_explicit(&(counter), 1, memory_order_relaxed)

static struct {
    caudao_clock *clock;
    _Atomic uint64_t served, successes, failures, rejected, probes;
    /* Indexed by how often the circuit had opened, which names a trial. */
    _Atomic int probes_in_trial[FLAPPING_THREADS * CALLS_EACH];
} flapping;

static void *call_a_flapping_service(void *unused) {
    bool was_rejected = false;
    meet();
    for (int i = 0; i < CALLS_EACH; i++) {
        /* Reading takes the lock, so healthy callers leave it out and keep to the fast path. */
        caudao_stats before = was_rejected ? stats_of(breaker) : (caudao_stats){0};
        caudao_permit permit;
        was_rejected = caudao_acquire(breaker, &permit) == CAUDAO_CIRCUIT_OPEN;
        if (was_rejected) {
            COUNT(flapping.rejected);
            OK(caudao_clock_advance(flapping.clock, 1));
            continue;
        }
        if (before.state == CAUDAO_STATE_HALF_OPEN) {
            caudao_stats after = stats_of(breaker);
            if (after.state == CAUDAO_STATE_HALF_OPEN && after.opened == before.opened) {
                COUNT(flapping.probes);
                CHECK(COUNT(flapping.probes_in_trial[after.opened]) < PROBES);
            }
        }
        if (i % 4 == 0) sched_yield();
        bool is_up = COUNT(flapping.served) % 400 < 300;
        COUNT(*(is_up ? &flapping.successes : &flapping.failures));
        OK(is_up ? caudao_success(&permit) : caudao_failure_with(&permit, "down", 0));
    }
    return unused;
}

static void a_flapping_service_is_counted_exactly_and_recovers(void) {
    uint64_t probes_seen = 0;
    for (int round = 0; round < repeats(4, 200); round++) {
        memset(&flapping, 0, sizeof flapping);
        flapping.clock = caudao_clock_new();
        caudao_options options = usual_options(flapping.clock);
        options.failure_rate = round % 2 ? 0.5 : CAUDAO_OFF;
        options.adaptive = round % 4 == 2;
        options.open_for = OPEN_FOR;
        options.probes = PROBES;
        options.probe_timeout = 86400000;
        breaker = make(options);
        caudao_state last = CAUDAO_STATE_CLOSED;
        OK(caudao_on_state_change(breaker, follow, &last, NULL, NULL));

        in_threads(FLAPPING_THREADS, call_a_flapping_service);
        caudao_stats stats = stats_of(breaker);
        CHECK(stats.successes == flapping.successes && stats.failures == flapping.failures);
        CHECK(stats.rejected == flapping.rejected && stats.state == last);
        probes_seen += flapping.probes;

        OK(caudao_clock_advance(flapping.clock, 3600000));
        calls(breaker, PROBES, caudao_success);
        CHECK(last == CAUDAO_STATE_CLOSED);
        caudao_release(breaker);
        caudao_clock_free(flapping.clock);
    }
    CHECK(probes_seen > 0);
}

int main(void) {
    RUN(two_of_a_hundred_callers_probe);
    RUN(calls_overlap_and_totals_are_exact);
    RUN(events_form_a_chain);
    RUN(a_flapping_service_is_counted_exactly_and_recovers);
    RUN(a_context_lasts_until_its_listener_returns);
    RUN(the_breaker_is_released_during_calls);
    RUN(each_thread_has_its_own_last_error);
    return 0;
}
