// caudao, a circuit breaker, for C++17. SPDX-License-Identifier: MIT
//
// This adds ownership and exceptions to caudao.h. For the rest, pass get() to its functions.
#ifndef CAUDAO_HPP
#define CAUDAO_HPP

#include "caudao.h"

#include <chrono>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <utility>

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

namespace caudao {

using milliseconds = std::chrono::duration<caudao_ms, std::milli>;

namespace detail {
/// A destructor cannot see which exception is unwinding, so each thread counts the rejections that
/// exist. One that has been handled no longer does.
struct live_rejection {
    static inline thread_local long long count = 0;

    live_rejection() noexcept {
        count++;
    }
    live_rejection(const live_rejection &) noexcept : live_rejection() {
    }
    live_rejection &operator=(const live_rejection &) = default;
    ~live_rejection() {
        count--;
    }
};
} // namespace detail

/// The breaker did not let a call run.
class rejected : public std::runtime_error {
  public:
    rejected(const char *message, const caudao_permit &refusal)
        : std::runtime_error(message), reason(refusal.reject_reason),
          retry_after(refusal.retry_after) {
    }

    caudao_reject_reason reason;
    /// The time until half-open, if the circuit is open. Otherwise zero.
    milliseconds retry_after;

  private:
    detail::live_rejection counted_;
};

/// Throws std::invalid_argument, with caudao_last_error(), for a status that is a mistake.
inline void check(caudao_status status) {
    if (status == CAUDAO_INTERNAL_ERROR) throw std::runtime_error(caudao_last_error());
    if (status < CAUDAO_OK) throw std::invalid_argument(caudao_last_error());
}

/// Guards the rest of a scope. Unless it has been reported, leaving the scope by an exception is a
/// failure, and leaving it in any other way is a success. Another breaker's rejection is ignored.
/// Only the first report counts.
///
/// It cannot be moved, since only its own thread knows whether the scope is unwinding.
class [[nodiscard]] permit {
  public:
    permit(const permit &) = delete;
    permit &operator=(const permit &) = delete;

    ~permit() {
        if (std::uncaught_exceptions() <= exceptions_)
            caudao_success(&permit_);
        else if (detail::live_rejection::count > rejections_)
            caudao_ignore(&permit_);
        else
            caudao_failure(&permit_);
    }

    /// Whether the call may run.
    explicit operator bool() const noexcept {
        return permit_.reject_reason == CAUDAO_NOT_REJECTED;
    }

    void success() noexcept {
        caudao_success(&permit_);
    }

    /// `error` goes into the event. `retry_after` is the server's hint.
    void failure(const char *error = nullptr, milliseconds retry_after = {}) noexcept {
        caudao_failure_with(&permit_, error, retry_after.count());
    }

    void ignore() noexcept {
        caudao_ignore(&permit_);
    }

    /// Lets the library judge a response. `retry_after` is the text of that header.
    void report_http(int status, const char *retry_after = nullptr) noexcept {
        caudao_report_http(&permit_, status, retry_after);
    }

    caudao_permit *get() noexcept {
        return &permit_;
    }

  private:
    friend class breaker;

    permit(caudao_breaker *from, bool throws) {
        caudao_status status = caudao_acquire(from, &permit_);
        check(status);
        if (status != CAUDAO_OK && throws) throw rejected(caudao_last_error(), permit_);
    }

    caudao_permit permit_;
    // A destructor may make a call while another exception unwinds, and that one is not the call's.
    int exceptions_ = std::uncaught_exceptions();
    long long rejections_ = detail::live_rejection::count;
};

/// A circuit breaker for one service. Copies share it, and any thread may use one.
class breaker {
  public:
    /// Throws std::invalid_argument for a wrong name or option.
    explicit breaker(const std::string &name,
                     const caudao_options &options = caudao_options_new()) {
        caudao_breaker *made;
        check(caudao_new(name.c_str(), &options, &made));
        breaker_.reset(made, caudao_release);
    }

    /// Throws `rejected` if the call must not run.
    permit acquire() const {
        return permit(get(), true);
    }

    /// The permit is false if the call must not run.
    permit try_acquire() const {
        return permit(get(), false);
    }

    /// Gives the function's result, or throws `rejected` without running it. An exception from the
    /// function is passed on, and is a failure unless it is another breaker's rejection.
    template <class Function, class... Arguments>
    decltype(auto) call(Function &&function, Arguments &&...arguments) const {
        permit guard = acquire();
        try {
            return std::invoke(std::forward<Function>(function),
                               std::forward<Arguments>(arguments)...);
        } catch (const rejected &) {
            guard.ignore();
            throw;
        } catch (const std::exception &error) {
            caudao_failure_as(guard.get(), type_of(error).c_str(), error.what());
            throw;
        }
    }

    caudao_stats stats() const {
        caudao_stats result;
        check(caudao_get_stats(get(), &result, sizeof result));
        return result;
    }

    /// Keeps `listener` until caudao_unsubscribe or the breaker's end. If it throws, the program
    /// terminates.
    caudao_subscription on_state_change(std::function<void(const caudao_event &)> listener) const {
        using function = decltype(listener);
        auto owned = std::make_unique<function>(std::move(listener));
        auto notify = [](const caudao_event *event, void *context) noexcept {
            (*static_cast<function *>(context))(*event);
        };
        auto destroy = [](void *context) noexcept { delete static_cast<function *>(context); };
        caudao_subscription subscription;
        check(caudao_on_state_change(get(), notify, owned.get(), destroy, &subscription));
        static_cast<void>(owned.release());
        return subscription;
    }

    caudao_breaker *get() const noexcept {
        return breaker_.get();
    }

  private:
    static std::string type_of([[maybe_unused]] const std::exception &caught) {
#if __has_include(<cxxabi.h>)
        const char *mangled = abi::__cxa_current_exception_type()->name();
        std::unique_ptr<char, void (*)(void *)> name(
            abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
        return name ? name.get() : mangled;
#else
        return typeid(caught).name();
#endif
    }

    std::shared_ptr<caudao_breaker> breaker_;
};

} // namespace caudao

#endif
