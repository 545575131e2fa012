#include "caudao_found.h"

caudao_found *caudao_thread_found(void) {
    static _Thread_local caudao_found found;
    return &found;
}
