/* erlcast build --lib stats.erl -o libstats.a && cc host.c libstats.a -lm -o host */

#include <inttypes.h>
#include <stdio.h>

#include "erlcast.h"

static void summarise(erlcast_term *const *numbers, size_t count) {
    erlcast_term *list = erlcast_list(numbers, count), *result, *parts[3];
    erlcast_outcome outcome = erlcast_call("stats", "summary", &list, 1, &result);
    if (erlcast_get_tuple(result, parts, 3) == 3) {
        char first[64], second[64];
        double mean;
        int64_t largest;
        if (outcome == ERLCAST_RAISED) {
            int class = erlcast_get_atom(parts[0], first, sizeof first);
            int reason = erlcast_get_atom(parts[1], second, sizeof second);
            printf("raised %.*s:%.*s\n", class, first, reason, second);
        } else if (erlcast_get_float(parts[0], &mean) && erlcast_get_int(parts[1], &largest)) {
            int size = erlcast_get_binary(parts[2], first, sizeof first);
            printf("%.*s: mean %g, largest %" PRId64 "\n", size, first, mean, largest);
        }
        for (int at = 0; at < 3; at++) erlcast_free(parts[at]);
    }
    erlcast_free(result);
    erlcast_free(list);
}

int main(void) {
    erlcast_term *numbers[] = {erlcast_int(7), erlcast_float(0.5), erlcast_int(3)};
    summarise(numbers, 3);
    summarise(numbers, 0);
    for (int at = 0; at < 3; at++) erlcast_free(numbers[at]);
    return 0;
}
