/*
 * Reads the shared cases, as programs/records.rs has rewritten them. A record is keys and values in
 * turn, each of which ends in a NUL, and then an empty key. A nested key is like "events.0.from".
 */
#ifndef RECORDS_H
#define RECORDS_H

#include "check.h"

typedef char record[1 << 16];

/* Gives false at the end of the file. */
static inline bool read_record(FILE *file, record into) {
    CHECK(file);
    size_t length = 0, texts = 0;
    for (int byte; (byte = getc(file)) != EOF;) {
        CHECK(length < sizeof(record));
        bool starts_key = texts % 2 == 0 && (length == 0 || into[length - 1] == '\0');
        into[length++] = (char)byte;
        if (byte == '\0' && starts_key) return true;
        if (byte == '\0') texts++;
    }
    CHECK(length == 0);
    return false;
}

static inline const char *value_of(const char *key) {
    return key + strlen(key) + 1;
}

static inline const char *next_key(const char *key) {
    return value_of(value_of(key));
}

/* NULL if the record lacks the key. */
static inline const char *text(const char *fields, const char *wanted) {
    for (const char *key = fields; *key; key = next_key(key))
        if (same(key, wanted)) return value_of(key);
    return NULL;
}

/* Zero for null, and if the record lacks the key. Of an array or an object, its length. */
static inline double number(const char *fields, const char *key) {
    return text(fields, key) ? strtod(text(fields, key), NULL) : 0;
}

/* The rest of a key that has this prefix, or NULL. */
static inline const char *after(const char *key, const char *prefix) {
    return strncmp(key, prefix, strlen(prefix)) == 0 ? key + strlen(prefix) : NULL;
}

#endif
