/* What a program uses of a recent glibc, for the older ones that lack it. */

#define _GNU_SOURCE
#include <elf.h>
#include <stdarg.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)
#define IMPORTED extern __attribute__((visibility("default")))

/* Before 2.34 the start file passes a function that runs the constructors, and since then it does
 * not. Every version calls such a function if it gets one. */

typedef void constructor(int, char **, char **);
extern constructor *__preinit_array_start[], *__preinit_array_end[];
extern constructor *__init_array_start[], *__init_array_end[];
extern void _init(void);

static void construct(int count, char **arguments, char **environment) {
    for (constructor **at = __preinit_array_start; at < __preinit_array_end; at++)
        (*at)(count, arguments, environment);
    _init();
    for (constructor **at = __init_array_start; at < __init_array_end; at++)
        (*at)(count, arguments, environment);
}

IMPORTED int __real___libc_start_main(void *, int, char **, constructor *, void *, void *, void *);

int __wrap___libc_start_main(void *entry, int count, char **arguments, constructor *start, void *end,
                             void *loader_end, void *stack) {
    start = start ? start : construct;
    return __real___libc_start_main(entry, count, arguments, start, end, loader_end, stack);
}

/* Rust's library asks `dlsym` for one function, and does without it. Before 2.34 `dlsym` is in a
 * library of its own, which only a program with NIFs is worth loading for. */
void *__wrap_dlsym(void *library, const char *name) { return NULL; }

/* 2.35: how GCC's unwinder finds the tables for an address. */

struct object {
    Elf64_Addr base;
    const char *name;
    const Elf64_Phdr *segments;
    Elf64_Half segment_count;
};

struct found {
    unsigned long long flags;
    Elf64_Addr start, end;
    void *link_map;
    Elf64_Addr unwind_tables;
};

struct search {
    Elf64_Addr address;
    struct found *found;
};

IMPORTED int dl_iterate_phdr(int (*)(struct object *, size_t, void *), void *);

static int search_object(struct object *object, size_t size, void *data) {
    struct search *search = data;
    struct found found = {0};
    for (int at = 0; at < object->segment_count; at++) {
        const Elf64_Phdr *segment = &object->segments[at];
        Elf64_Addr start = object->base + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME) found.unwind_tables = start;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz)
            found.start = start, found.end = start + segment->p_memsz;
    }
    if (!found.end) return 0;
    *search->found = found;
    return 1;
}

int _dl_find_object(void *address, struct found *found) {
    struct search search = {(Elf64_Addr)address, found};
    return dl_iterate_phdr(search_object, &search) ? 0 : -1;
}

/* 2.33: before that, these took the version of their structure first. */

#ifdef __x86_64__
#define STAT_VERSION 1
#else
#define STAT_VERSION 0
#endif

IMPORTED int __xstat64(int, const char *, void *), __lxstat64(int, const char *, void *);
IMPORTED int __fxstat64(int, int, void *), __fxstatat64(int, int, const char *, void *, int);

#define STATS(suffix)                                                                             \
    int stat##suffix(const char *path, void *to) { return __xstat64(STAT_VERSION, path, to); }    \
    int lstat##suffix(const char *path, void *to) { return __lxstat64(STAT_VERSION, path, to); }  \
    int fstat##suffix(int file, void *to) { return __fxstat64(STAT_VERSION, file, to); }          \
    int fstatat##suffix(int folder, const char *path, void *to, int flags) {                      \
        return __fxstatat64(STAT_VERSION, folder, path, to, flags);                               \
    }
STATS()
STATS(64)

/* 2.38: its headers rename these, to ones that also read `0b101`. */

IMPORTED long strtol(const char *, char **, int), strtoul(const char *, char **, int);
IMPORTED int __isoc99_vsscanf(const char *, const char *, va_list);

long __isoc23_strtol(const char *text, char **end, int base) { return strtol(text, end, base); }
long __isoc23_strtoll(const char *text, char **end, int base) { return strtol(text, end, base); }
long __isoc23_strtoul(const char *text, char **end, int base) { return strtoul(text, end, base); }
long __isoc23_strtoull(const char *text, char **end, int base) { return strtoul(text, end, base); }

int __isoc23_sscanf(const char *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int count = __isoc99_vsscanf(text, format, values);
    va_end(values);
    return count;
}
