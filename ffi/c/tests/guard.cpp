// The C++ header: what each way of leaving a scope reports, and who owns what.
#include "check.h"

#include <caudao.hpp>
#include <type_traits>
#include <vector>

using namespace std::chrono_literals;

static_assert(!std::is_move_constructible_v<caudao::permit>);

template <class Error, class Work> static Error thrown_by(Work work) {
    try {
        work();
    } catch (const Error &error) {
        return error;
    }
    CHECK(!"it throws");
    abort();
}

static bool counted(const caudao::breaker &breaker, uint64_t successes, uint64_t failures,
                    uint64_t ignored) {
    caudao_stats now = breaker.stats();
    return now.successes == successes && now.failures == failures && now.ignored == ignored;
}

static void refuse() {
    throw std::runtime_error("connection refused");
}

static void unwinding_is_a_failure_and_returning_closes_the_circuit_again() {
    std::unique_ptr<caudao_clock, void (*)(caudao_clock *)> clock(caudao_clock_new(),
                                                                  caudao_clock_free);
    caudao::breaker breaker("service", usual_options(clock.get()));
    for (int i = 0; i < 3; i++)
        thrown_by<int>([&] {
            auto permit = breaker.acquire();
            throw 1;
        });
    auto rejection = thrown_by<caudao::rejected>([&] { breaker.call(abort); });
    CHECK(rejection.reason == CAUDAO_REJECTED_OPEN && rejection.retry_after == 10s);
    CHECK(strstr(rejection.what(), "circuit \"service\" is open"));
    CHECK(!breaker.try_acquire());
    CHECK(counted(breaker, 0, 3, 0) && breaker.stats().rejected == 2);

    OK(caudao_clock_advance(clock.get(), 10000));
    CHECK(!!breaker.try_acquire());
    CHECK(counted(breaker, 1, 3, 0) && breaker.stats().state == CAUDAO_STATE_CLOSED);
}

static void an_exception_from_before_the_call_is_not_its_failure() {
    struct goodbye {
        const caudao::breaker &breaker;
        ~goodbye() {
            auto permit = breaker.try_acquire();
        }
    };
    caudao::breaker breaker("service");
    thrown_by<std::runtime_error>([&] {
        goodbye on_leaving{breaker};
        refuse();
    });
    CHECK(counted(breaker, 1, 0, 0));
}

static void a_report_wins_over_the_way_that_the_scope_ends() {
    caudao::breaker breaker("service");
    breaker.acquire().failure();
    breaker.acquire().ignore();
    breaker.acquire().report_http(503);
    CHECK(counted(breaker, 0, 2, 1));
    thrown_by<std::runtime_error>([&] {
        auto not_found = breaker.acquire();
        not_found.report_http(404);
        auto answered = breaker.acquire();
        answered.success();
        refuse();
    });
    CHECK(counted(breaker, 2, 2, 1));
}

static void call_passes_on_arguments_results_and_errors() {
    caudao::breaker breaker("service", usual_options(nullptr));
    std::vector<int> numbers{1};
    CHECK(&breaker.call([&]() -> int & { return numbers[0]; }) == numbers.data());
    CHECK(*breaker.call([](auto moved) { return moved; }, std::make_unique<int>(7)) == 7);
    breaker.call(&std::vector<int>::clear, numbers);
    CHECK(numbers.empty());

    std::string cause;
    breaker.on_state_change([&](const caudao_event &event) { cause = event.error; });
    CHECK(thrown_by<int>([&] { breaker.call([] { throw 7; }); }) == 7);
    thrown_by<std::logic_error>([&] { breaker.call([] { throw std::logic_error("\xff"); }); });
    thrown_by<std::runtime_error>([&] { breaker.call(refuse); });
    CHECK(counted(breaker, 3, 3, 0) && cause == "connection refused");
    auto rejection = thrown_by<caudao::rejected>([&] { breaker.call(abort); });
    CHECK(strstr(rejection.what(), "the last with std::runtime_error; retry"));
}

static void an_inner_rejection_says_nothing_of_the_outer_service() {
    caudao::breaker outer("outer"), inner("inner");
    OK(caudao_trip(inner.get()));
    thrown_by<caudao::rejected>([&] { outer.call([&] { inner.call(abort); }); });
    CHECK(counted(outer, 0, 0, 1));
    thrown_by<caudao::rejected>([&] {
        auto permit = outer.acquire();
        inner.call(abort);
    });
    CHECK(counted(outer, 0, 0, 2));
}

static void a_rejection_that_was_handled_hides_no_failure() {
    caudao::breaker outer("outer"), inner("inner");
    OK(caudao_trip(inner.get()));
    thrown_by<std::runtime_error>([&] {
        auto permit = outer.acquire();
        thrown_by<caudao::rejected>([&] { inner.call(abort); });
        refuse();
    });
    // A second provider is often tried while the first one's rejection is being handled.
    thrown_by<std::runtime_error>([&] {
        try {
            inner.call(abort);
        } catch (const caudao::rejected &) {
            auto permit = outer.acquire();
            refuse();
        }
    });
    CHECK(counted(outer, 0, 2, 0));
}

static void copies_share_a_breaker_and_the_last_frees_its_listeners() {
    auto held = std::make_shared<int>();
    auto first = std::make_unique<caudao::breaker>("service");
    first->on_state_change([held](const caudao_event &) { ++*held; });
    {
        caudao::breaker second = *first;
        first.reset();
        OK(caudao_trip(second.get()));
        CHECK(*held == 1 && held.use_count() == 2);
    }
    CHECK(held.use_count() == 1);
}

static void a_wrong_option_is_named() {
    caudao_options options = caudao_options_new();
    options.failure_rate = 50;
    auto error = thrown_by<std::invalid_argument>([&] { caudao::breaker("service", options); });
    CHECK(strstr(error.what(), "failure_rate"));
}

int main() {
    RUN(unwinding_is_a_failure_and_returning_closes_the_circuit_again);
    RUN(an_exception_from_before_the_call_is_not_its_failure);
    RUN(a_report_wins_over_the_way_that_the_scope_ends);
    RUN(call_passes_on_arguments_results_and_errors);
    RUN(an_inner_rejection_says_nothing_of_the_outer_service);
    RUN(a_rejection_that_was_handled_hides_no_failure);
    RUN(copies_share_a_breaker_and_the_last_frees_its_listeners);
    RUN(a_wrong_option_is_named);
}
