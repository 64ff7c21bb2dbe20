/* Calls into Erlang code that `erlcast build --lib` has compiled.
 *
 * Every function may be called from any thread. A function that returns a term gives the caller
 * a term of its own, to pass to `erlcast_free`; no function takes over a term that it is given.
 * A function that is given a null term fails, so failures can be checked once, at the end. */

#ifndef ERLCAST_H
#define ERLCAST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct erlcast_term erlcast_term;

/* How a call ended, and what its result then is. */
typedef enum {
    /* The value. */
    ERLCAST_RETURNED = 0,
    /* The exception, as {Class, Reason, Stacktrace}. */
    ERLCAST_RAISED = 1,
    /* The reason for which its process ended past every handler: an exit signal's,
     * `resource_limit`, or `panic` after a fault in the runtime. */
    ERLCAST_EXITED = 2,
    /* Null: the call was not made, since a name is no atom or an argument is null. */
    ERLCAST_INVALID = 3
} erlcast_outcome;

/* Calls Module:Function(Arguments...) in a new process, and waits for it. The first call starts
 * the runtime's threads. */
erlcast_outcome erlcast_call(const char *module, const char *function,
                             erlcast_term *const *arguments, size_t count, erlcast_term **result);

void erlcast_free(erlcast_term *term);

/* Making terms. Each gives null for what has no term, such as an infinite float. */
erlcast_term *erlcast_int(int64_t value);
erlcast_term *erlcast_float(double value);
erlcast_term *erlcast_atom(const char *utf8);
erlcast_term *erlcast_binary(const void *bytes, size_t size);
erlcast_term *erlcast_tuple(erlcast_term *const *elements, size_t count);
erlcast_term *erlcast_list(erlcast_term *const *elements, size_t count);
/* Any term, from the external format, as `binary_to_term/1` reads it. */
erlcast_term *erlcast_decode(const void *bytes, size_t size);

/* Reading numbers. Each gives false for another term, or an integer that does not fit. */
bool erlcast_get_int(const erlcast_term *term, int64_t *value);
bool erlcast_get_float(const erlcast_term *term, double *value);

/* Reading the rest. Each gives the size of the whole, or -1 for another term, and fills `out`
 * only if that is at most `room`. No zero is added to a name. */
ptrdiff_t erlcast_get_atom(const erlcast_term *term, char *out, size_t room);
ptrdiff_t erlcast_get_binary(const erlcast_term *term, void *out, size_t room);
ptrdiff_t erlcast_get_tuple(const erlcast_term *term, erlcast_term **out, size_t room);
ptrdiff_t erlcast_get_list(const erlcast_term *term, erlcast_term **out, size_t room);
/* Any term, in the external format, as `term_to_binary/1` writes it. */
ptrdiff_t erlcast_encode(const erlcast_term *term, void *out, size_t room);

#ifdef __cplusplus
}
#endif

#endif
