/* Prints nanoseconds of overhead per call. The first argument is the Rust call's, from baseline.rs,
 * and a second names the only part to run. With none, it makes one call and exits. */
#include <caudao.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CALLS = 1000000, ROUNDS = 15, MANY = 10000 };

/* Ends in NULL. */
static caudao_breaker *breakers[MANY + 1];
/* Work fails unless its input has none of these bits. */
static int failing_bits;

__attribute__((noinline)) static int work(int input) {
    __asm__ volatile("" : "+r"(input));
    return input;
}

static void *bare(void *unused) {
    for (int i = 0; i < CALLS; i++)
        work(i);
    return unused;
}

static void *guarded(void *unused) {
    caudao_breaker **next = breakers;
    for (int i = 0, pass = 0; i < CALLS; i++) {
        caudao_breaker *breaker = *next++;
        /* Each breaker must see the same mix, or some would open. */
        int input = pass;
        if (!*next) next = breakers, pass++;
        caudao_permit permit;
        if (caudao_acquire(breaker, &permit) != CAUDAO_OK) continue;
        if (work(input) & failing_bits)
            caudao_failure(&permit);
        else
            caudao_success(&permit);
    }
    return unused;
}

static void *by_status(void *unused) {
    for (int i = 0; i < CALLS; i++) {
        caudao_permit permit;
        if (caudao_acquire(*breakers, &permit) != CAUDAO_OK) continue;
        caudao_report_http(&permit, work(200), NULL);
    }
    return unused;
}

static void *making(void *unused) {
    for (int i = 0; i < CALLS; i++) {
        caudao_breaker *breaker;
        caudao_new("bench", NULL, &breaker);
        caudao_release(breaker);
    }
    return unused;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double best(void *(*loop)(void *), int count) {
    double least = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[2];
        double start = now();
        for (int i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, loop, NULL);
        for (int i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
        double took = now() - start;
        if (took < least) least = took;
    }
    return least / CALLS;
}

/* Replaces the breakers with `count` new ones. */
static void use(int count, caudao_options options, bool tripped) {
    for (int i = 0; i < MANY; i++) {
        caudao_release(breakers[i]);
        breakers[i] = NULL;
    }
    for (int i = 0; i < count; i++) {
        /* A stride that is coprime to the count, so that they are called out of memory order. */
        caudao_breaker **made = &breakers[i * 7919 % count];
        if (caudao_new("bench", &options, made) != CAUDAO_OK) exit(1);
        if (tripped) caudao_trip(*made);
    }
}

static double report(const char *path, const char *how, int threads) {
    double overhead = best(guarded, threads) - best(bare, threads);
    printf("  %-12s %-20s %5.1f ns\n", path, how, overhead);
    return overhead;
}

/* Gives the overhead with one breaker on one thread. */
static double report_crowds(const char *path, bool tripped) {
    caudao_options options = caudao_options_new();
    if (tripped) options.open_for = 3600000;
    use(1, options, tripped);
    /* It learns its service from successes that are spread over ten seconds. */
    guarded(NULL);
    if (!tripped) sleep(10);
    /* For the next tenth of a second, every call reads the clock. */
    best(guarded, 1);
    double alone = report(path, "", 1);
    report(path, "2 threads", 2);
    use(MANY, options, tripped);
    report(path, "10,000 breakers", 1);
    return alone;
}

static void report_windows(const char *path) {
    const char *names[] = {"time window", "window of 100", "window of 1,000,000"};
    const int64_t sizes[] = {0, 100, 1000000};
    for (int i = 0; i < 3; i++) {
        caudao_options options = caudao_options_new();
        options.failure_rate = 0.99;
        if (sizes[i]) options.window_calls = sizes[i];
        use(1, options, false);
        report(path, names[i], 1);
    }
}

static void report_features(void) {
    const char *names[] = {"max_concurrent", "max_concurrent auto", "slow_call"};
    caudao_options options[] = {caudao_options_new(), caudao_options_new(), caudao_options_new()};
    options[0].max_concurrent = 100;
    options[1].max_concurrent = CAUDAO_AUTO;
    options[2].slow_call = 10000;
    for (int i = 0; i < 3; i++) {
        use(1, options[i], false);
        report("healthy", names[i], 1);
    }
    use(1, caudao_options_new(), false);
    printf("  %-33s %5.1f ns\n", "healthy      by HTTP status", best(by_status, 1) - best(bare, 1));
}

/* The least microseconds that `program` takes from its start to its exit. */
static double lifetime(char *program) {
    double least = 1e18;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        pid_t child;
        int status;
        double start = now();
        if (posix_spawnp(&child, program, NULL, NULL, (char *[]){program, NULL}, NULL)) exit(1);
        if (waitpid(child, &status, 0) < 0 || status != 0) exit(1);
        double took = now() - start;
        if (took < least) least = took;
    }
    return least / 1000;
}

static int call_once(void) {
    caudao_permit permit;
    if (caudao_new("bench", NULL, breakers) != CAUDAO_OK) return 1;
    if (caudao_acquire(*breakers, &permit) != CAUDAO_OK) return 1;
    return caudao_success(&permit) != CAUDAO_OK;
}

static bool wants(const char *only, const char *part) {
    return !only || strcmp(only, part) == 0;
}

int main(int argc, char **argv) {
    if (argc == 1) return call_once();
    const char *only = argv[2];
    if (wants(only, "healthy")) {
        double healthy = report_crowds("healthy", false), rust = atof(argv[1]);
        printf("  a healthy call in Rust takes %.1f ns: %+.1f ns\n", rust, healthy - rust);
    }
    if (wants(only, "features")) {
        report_windows("healthy");
        report_features();
    }
    if (wants(only, "rejections")) report_crowds("rejection", true);
    if (wants(only, "failures")) {
        failing_bits = 3;
        report_crowds("3 in 4 fail", false);
        report_windows("3 in 4 fail");
    }
    if (wants(only, "start")) {
        printf("  %-33s %5.1f ns\n", "make and release", best(making, 1));
        printf("  a process with one call: %.0f us; `true`: %.0f us\n", lifetime(*argv),
               lifetime("true"));
    }
    return 0;
}
