// Prints the nanoseconds that each C++ form adds to a healthy call, beside C's in the same run.
#include <algorithm>
#include <caudao.hpp>
#include <cstdio>
#include <thread>

enum { CALLS = 1000000, ROUNDS = 100 };

__attribute__((noinline)) static int work(int input) {
    __asm__ volatile("" : "+r"(input));
    return input;
}

template <class Call> static double best(Call call) {
    std::chrono::duration<double, std::nano> least = std::chrono::hours(1);
    for (int round = 0; round < ROUNDS; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < CALLS; i++)
            call(i);
        least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
    }
    return least.count() / CALLS;
}

int main() {
    caudao::breaker breaker("bench");
    auto report = [bare = best([](int i) { work(i); })](const char *form, auto call) {
        printf("  %-33s %5.1f ns\n", form, best(call) - bare);
    };
    // It learns its service from successes that are spread over ten seconds.
    best([&](int i) { breaker.call(work, i); });
    std::this_thread::sleep_for(std::chrono::seconds(10));

    puts("C++, libcaudao.a");
    report("the C functions", [&](int i) {
        caudao_permit permit;
        if (caudao_acquire(breaker.get(), &permit) != CAUDAO_OK) return;
        work(i);
        caudao_success(&permit);
    });
    report("call", [&](int i) { breaker.call(work, i); });
    report("a permit", [&](int i) {
        if (auto permit = breaker.try_acquire()) work(i);
    });
}
