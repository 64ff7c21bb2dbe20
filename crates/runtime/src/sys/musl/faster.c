/* What an executable has in the place of musl's slowest parts.
 *
 * musl's allocator has one lock for all threads, and OpenSSL, PCRE2 and zlib call it. Its `memcmp`
 * takes a byte at a time, and its `memset` starts slowly for the short lengths of most terms.
 *
 * This is no part of the runtime's library: a host program keeps the allocator that it has. */

#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

void *mi_malloc(size_t size);
void *mi_calloc(size_t count, size_t size);
void *mi_realloc(void *memory, size_t size);
void *mi_aligned_alloc(size_t alignment, size_t size);
int mi_posix_memalign(void **memory, size_t alignment, size_t size);
void mi_free(void *memory);

void *malloc(size_t size) { return mi_malloc(size); }
void *calloc(size_t count, size_t size) { return mi_calloc(count, size); }
void *realloc(void *memory, size_t size) { return mi_realloc(memory, size); }
void *aligned_alloc(size_t alignment, size_t size) { return mi_aligned_alloc(alignment, size); }
void free(void *memory) { mi_free(memory); }

int posix_memalign(void **memory, size_t alignment, size_t size) {
    return mi_posix_memalign(memory, alignment, size);
}

/* Without `resolv.conf`, musl asks this machine for a name, takes no notice of a refusal, and waits
 * five seconds. These give its result at once, which is that no answer came. */

static int has_name_servers(void) { return access("/etc/resolv.conf", F_OK) == 0; }

int __real___res_msend_rc(int, const void *, const int *, void *, int *, int, const void *);
int __real___res_send(const void *, int, void *, int);

int __wrap___res_msend_rc(int count, const void *queries, const int *query_sizes, void *answers,
                          int *answer_sizes, int room, const void *settings) {
    if (has_name_servers())
        return __real___res_msend_rc(count, queries, query_sizes, answers, answer_sizes, room, settings);
    for (int at = 0; at < count; at++) answer_sizes[at] = 0;
    return 0;
}

int __wrap___res_send(const void *query, int size, void *answer, int room) {
    return has_name_servers() ? __real___res_send(query, size, answer, room) : -1;
}

typedef unsigned char byte;
typedef uint32_t four __attribute__((aligned(1), may_alias));
typedef uint64_t eight __attribute__((aligned(1), may_alias));
typedef uint64_t sixteen __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t chunk __attribute__((vector_size(32), aligned(1), may_alias));

#define AT(type, address) (*(type *)(address))

/* From this length on, the processor's string instructions outrun a loop. */
#define LONG 1024

/* Moves between one and two of `type`, as two pieces that may overlap. Both are read first. */
#define MOVE_ENDS(type)                                                     \
    do {                                                                    \
        type head = AT(type, from), tail = AT(type, from + n - sizeof head); \
        AT(type, to) = head;                                                \
        AT(type, to + n - sizeof head) = tail;                              \
    } while (0)

static inline void move_long(byte *to, const byte *from, size_t n) {
    size_t ahead = (uintptr_t)to - (uintptr_t)from;
#ifdef __x86_64__
    if (n >= LONG && ahead >= n && -ahead >= n) {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
        return;
    }
#endif
    /* The loops may overwrite the ends of the source, and stop short of those of the copy. */
    chunk head = AT(chunk, from), tail = AT(chunk, from + n - sizeof(chunk));
    if (ahead >= n) {
        for (size_t at = 0; at < n - sizeof(chunk); at += sizeof(chunk))
            AT(chunk, to + at) = AT(chunk, from + at);
    } else {
        for (size_t end = n; end > sizeof(chunk); end -= sizeof(chunk))
            AT(chunk, to + end - sizeof(chunk)) = AT(chunk, from + end - sizeof(chunk));
    }
    AT(chunk, to) = head;
    AT(chunk, to + n - sizeof(chunk)) = tail;
}

void *memmove(void *destination, const void *source, size_t n) {
    byte *to = destination;
    const byte *from = source;
    if (n >= 16) {
        if (n <= 32) MOVE_ENDS(sixteen);
        else if (n <= 64) MOVE_ENDS(chunk);
        else move_long(to, from, n);
    } else if (n >= 8) {
        MOVE_ENDS(eight);
    } else if (n >= 4) {
        MOVE_ENDS(four);
    } else if (n > 0) {
        byte first = from[0], middle = from[n / 2], last = from[n - 1];
        to[0] = first, to[n / 2] = middle, to[n - 1] = last;
    }
    return destination;
}

void *memcpy(void *, const void *, size_t) __attribute__((alias("memmove")));

/* On AArch64, musl has Arm's own. */
#ifdef __x86_64__
void *memset(void *destination, int value, size_t n) {
    byte *to = destination;
    uint64_t word = 0x0101010101010101 * (byte)value;
    if (n >= LONG) {
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(n) : "a"(value) : "memory");
    } else if (n >= 16) {
        sixteen words = {word, word};
        for (size_t at = 0; at < n - 16; at += 16) AT(sixteen, to + at) = words;
        AT(sixteen, to + n - 16) = words;
    } else if (n >= 8) {
        AT(eight, to) = AT(eight, to + n - 8) = word;
    } else if (n >= 4) {
        AT(four, to) = AT(four, to + n - 4) = (uint32_t)word;
    } else if (n > 0) {
        to[0] = to[n / 2] = to[n - 1] = (byte)value;
    }
    return destination;
}
#endif

/* Compares two little-endian words as the bytes that they were read from. */
static inline int order(uint64_t left, uint64_t right) {
    left = __builtin_bswap64(left), right = __builtin_bswap64(right);
    return (left > right) - (left < right);
}

int memcmp(const void *first, const void *second, size_t n) {
    const byte *left = first, *right = second;
    if (n >= 8) {
        size_t at = 0;
        for (; at + sizeof(chunk) < n; at += sizeof(chunk)) {
            chunk differs = AT(chunk, left + at) ^ AT(chunk, right + at);
            if (differs[0] | differs[1] | differs[2] | differs[3]) break;
        }
        while (at < n - 8 && AT(eight, left + at) == AT(eight, right + at)) at += 8;
        if (at > n - 8) at = n - 8;
        return order(AT(eight, left + at), AT(eight, right + at));
    }
    if (n >= 4) {
        return order(AT(four, left) | (uint64_t)AT(four, left + n - 4) << 32,
                     AT(four, right) | (uint64_t)AT(four, right + n - 4) << 32);
    }
    for (size_t at = 0; at < n; at++)
        if (left[at] != right[at]) return left[at] - right[at];
    return 0;
}

int bcmp(const void *, const void *, size_t) __attribute__((alias("memcmp")));
