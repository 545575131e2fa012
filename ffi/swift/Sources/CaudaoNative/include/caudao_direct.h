/* The direct entry points, for the Swift package only. ffi/src/direct.rs documents them. */
#ifndef CAUDAO_DIRECT_H
#define CAUDAO_DIRECT_H

#include <stdbool.h>
#include <stdint.h>

int64_t caudao_direct_admit(int64_t engine);
int64_t caudao_direct_succeed(int64_t engine, int64_t ticket);
int64_t caudao_direct_answered(int64_t engine, int64_t ticket);
int64_t caudao_direct_state(int64_t engine);
int64_t caudao_direct_stamp(int64_t engine);
int64_t caudao_direct_since(int64_t engine, int64_t stamp);
int64_t caudao_direct_note_lookup(int64_t engine);
bool caudao_direct_accepts_policy(int64_t timeout, int64_t retries, int64_t retry_delay,
                                  int64_t deadline);
int64_t caudao_direct_finish(int64_t engine, int64_t ticket, uint32_t flags,
                             int64_t hint, int64_t waited, uint32_t retried, uint32_t retries,
                             int64_t retry_delay, int64_t time_left,
                             int64_t (*keep_cause)(void *context), void *context);

#endif
