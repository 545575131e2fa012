/* What httpFailure has found on this thread. Swift has no cheap thread-local variable. */
#ifndef CAUDAO_FOUND_H
#define CAUDAO_FOUND_H

#include <stdint.h>

typedef struct {
    uint32_t flags;
    int64_t hint;
} caudao_found;

caudao_found *_Nonnull caudao_thread_found(void);

#endif
