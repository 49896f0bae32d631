/* zig has no C library for bare metal, but its run-time library defines these functions. */
#ifndef GESTUREC_LIBC_STRING_H
#define GESTUREC_LIBC_STRING_H

#include <stddef.h>

void *memcpy(void *destination, const void *source, size_t size);
void *memmove(void *destination, const void *source, size_t size);
void *memset(void *destination, int value, size_t size);
int memcmp(const void *first, const void *second, size_t size);
int strcmp(const char *first, const char *second);
size_t strlen(const char *text);

#endif
