/* The functions of the NIF API that take variadic arguments. Each hands the work to Rust as soon
 * as it has read them. */

#define _POSIX_C_SOURCE 200809L

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uintptr_t Term;
typedef struct Env Env;
typedef void Notice(void *);
typedef void Write(void *, const char *, size_t);

Term enif_make_tuple_from_array(Env *, const Term *, unsigned);
Term enif_make_list_from_array(Env *, const Term *, unsigned);
int erlcast_nif_set_option(Env *, int, Notice *);
void erlcast_nif_print(Term, size_t, Write *, void *);
void erlcast_nif_before_printing(void);

enum { OPTION_ON_HALT = 2, OPTION_ON_UNLOAD_THREAD = 3 };

/* The most bytes that BEAM prints of a term, unless the format has a precision. */
enum { TERM_PRECISION = 100000 };

/* The terms are on the caller's stack already, so a copy of them fits on ours. */
#define MAKE_FROM_ARGUMENTS(name, from_array) \
    Term name(Env *env, unsigned count, ...) { \
        Term terms[count + 1]; \
        va_list arguments; \
        va_start(arguments, count); \
        for (unsigned at = 0; at < count; at++) terms[at] = va_arg(arguments, Term); \
        va_end(arguments); \
        terms[count] = 0; \
        return from_array(env, terms, count); \
    }

MAKE_FROM_ARGUMENTS(enif_make_tuple, enif_make_tuple_from_array)
MAKE_FROM_ARGUMENTS(enif_make_list, enif_make_list_from_array)

int enif_set_option(Env *env, int option, ...) {
    Notice *notice = NULL;
    if (option == OPTION_ON_HALT || option == OPTION_ON_UNLOAD_THREAD) {
        va_list arguments;
        va_start(arguments, option);
        notice = va_arg(arguments, Notice *);
        va_end(arguments);
    }
    return erlcast_nif_set_option(env, option, notice);
}

/* One `%...` of a format. */
typedef struct {
    char flags[8];
    int width;
    /* Negative if it has none. */
    int precision;
    /* The size of an integer argument. */
    size_t size;
    int is_long_double;
    char letter;
} Conversion;

static int read_number(const char **format, va_list *arguments) {
    if (**format == '*') {
        ++*format;
        return va_arg(*arguments, int);
    }
    int number = 0;
    for (; **format >= '0' && **format <= '9'; ++*format) number = number * 10 + (**format - '0');
    return number;
}

/* Reads the size of an argument. Besides C's sizes, BEAM has those that start with `b`. */
static size_t read_size(const char **format) {
    static const struct { const char *text; size_t size; } sizes[] = {
        {"hh", sizeof(char)}, {"h", sizeof(short)}, {"ll", sizeof(long long)}, {"l", sizeof(long)},
        {"z", sizeof(size_t)}, {"t", sizeof(ptrdiff_t)}, {"j", sizeof(intmax_t)},
        {"bp", sizeof(void *)}, {"be", sizeof(Term)}, {"b8", 1}, {"b16", 2}, {"b32", 4}, {"b64", 8},
    };
    for (size_t at = 0; at < sizeof sizes / sizeof *sizes; at++) {
        size_t length = strlen(sizes[at].text);
        if (strncmp(*format, sizes[at].text, length) == 0) {
            *format += length;
            return sizes[at].size;
        }
    }
    return sizeof(int);
}

static Conversion read_conversion(const char **format, va_list *arguments) {
    Conversion conversion = {.precision = -1};
    size_t flags = strspn(*format, "-+ #0'");
    memcpy(conversion.flags, *format, flags < sizeof conversion.flags ? flags : sizeof conversion.flags - 1);
    *format += flags;
    conversion.width = read_number(format, arguments);
    if (**format == '.') {
        ++*format;
        conversion.precision = read_number(format, arguments);
    }
    conversion.is_long_double = **format == 'L';
    *format += conversion.is_long_double;
    conversion.size = read_size(format);
    conversion.letter = **format;
    *format += conversion.letter != '\0';
    return conversion;
}

static long long read_signed(size_t size, va_list *arguments) {
    if (size > sizeof(int)) return va_arg(*arguments, long long);
    int value = va_arg(*arguments, int);
    return size == sizeof(char) ? (signed char)value : size == sizeof(short) ? (short)value : value;
}

static unsigned long long read_unsigned(size_t size, va_list *arguments) {
    if (size > sizeof(int)) return va_arg(*arguments, unsigned long long);
    unsigned value = va_arg(*arguments, unsigned);
    return size == sizeof(char) ? (unsigned char)value : size == sizeof(short) ? (unsigned short)value : value;
}

typedef struct {
    FILE *out;
    int width;
} Field;

static void write_field(void *sink, const char *text, size_t length) {
    Field *field = sink;
    fprintf(field->out, "%*.*s", field->width, (int)length, text);
}

/* Prints one argument, and tells whether the conversion is one that it knows. */
static int convert(FILE *out, Conversion it, va_list *arguments) {
    const char *size = strchr("diouxX", it.letter) ? "ll" : it.is_long_double ? "L" : "";
    char format[32];
    snprintf(format, sizeof format, "%%%s*.*%s%c", it.flags, size, it.letter);
#define PRINT(value) fprintf(out, format, it.width, it.precision, value)
    switch (it.letter) {
    case 'd': case 'i': PRINT(read_signed(it.size, arguments)); return 1;
    case 'o': case 'u': case 'x': case 'X': PRINT(read_unsigned(it.size, arguments)); return 1;
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
        if (it.is_long_double) PRINT(va_arg(*arguments, long double));
        else PRINT(va_arg(*arguments, double));
        return 1;
    case 'c': PRINT(va_arg(*arguments, int)); return 1;
    case 's': PRINT(va_arg(*arguments, const char *)); return 1;
    case 'p':
        /* BEAM shows all the digits of an address. */
        fprintf(out, "0x%0*llx", (int)sizeof(void *) * 2, (unsigned long long)(uintptr_t)va_arg(*arguments, void *));
        return 1;
    case 'n': *va_arg(*arguments, int *) = (int)ftell(out); return 1;
    case '%': fputc('%', out); return 1;
    case 'T': {
        Field field = {out, strchr(it.flags, '-') ? -abs(it.width) : it.width};
        size_t most = it.precision < 0 ? TERM_PRECISION : (size_t)it.precision;
        erlcast_nif_print(va_arg(*arguments, Term), most, write_field, &field);
        return 1;
    }
    default: return 0;
    }
#undef PRINT
}

/* Gives the length of the text, or -1. Either way the caller frees `*text`. */
static int render(char **text, const char *format, va_list given) {
    size_t length = 0;
    *text = NULL;
    FILE *out = open_memstream(text, &length);
    if (!out) return -1;
    va_list arguments;
    va_copy(arguments, given);
    int is_sound = 1;
    while (is_sound && *format) {
        char next = *format++;
        if (next == '%') is_sound = convert(out, read_conversion(&format, &arguments), &arguments);
        else fputc(next, out);
    }
    va_end(arguments);
    return fclose(out) == 0 && is_sound ? (int)length : -1;
}

/* As on BEAM, a line on a standard stream ends in "\r\n", for a terminal that is in raw mode. */
static int write_lines(FILE *file, const char *text, size_t length, int adds_returns) {
    const char *end = text + length, *line_end;
    int is_written = 1;
    flockfile(file);
    while (adds_returns && (line_end = memchr(text, '\n', (size_t)(end - text)))) {
        size_t line = (size_t)(line_end - text);
        is_written &= fwrite(text, 1, line, file) == line && fputs("\r\n", file) != EOF;
        text = line_end + 1;
    }
    is_written &= fwrite(text, 1, (size_t)(end - text), file) == (size_t)(end - text);
    funlockfile(file);
    return is_written;
}

int enif_vfprintf(FILE *file, const char *format, va_list arguments) {
    char *text;
    int length = render(&text, format, arguments);
    int is_standard = file == stdout || file == stderr;
    if (is_standard) erlcast_nif_before_printing();
    if (length > 0 && !write_lines(file, text, (size_t)length, is_standard)) length = -1;
    free(text);
    return length;
}

int enif_vsnprintf(char *buffer, size_t size, const char *format, va_list arguments) {
    char *text;
    int length = render(&text, format, arguments);
    if (size > 0) {
        size_t kept = length < 0 ? 0 : (size_t)length < size ? (size_t)length : size - 1;
        if (kept > 0) memcpy(buffer, text, kept);
        buffer[kept] = '\0';
    }
    free(text);
    return length;
}

int enif_fprintf(FILE *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = enif_vfprintf(file, format, arguments);
    va_end(arguments);
    return length;
}

int enif_snprintf(char *buffer, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = enif_vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}
