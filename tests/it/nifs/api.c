/* The parts of the NIF API that the cases in tests/cases/native leave out. */
#include <erl_nif.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define NIF(name) static ERL_NIF_TERM name(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[])
#define INT(value) enif_make_long(env, (long)(value))
#define ATOM(name) enif_make_atom(env, name)
#define TEXT(text) enif_make_string(env, text, ERL_NIF_LATIN1)
#define LIST(...) enif_make_list_from_array(env, (ERL_NIF_TERM[]){__VA_ARGS__}, sizeof((ERL_NIF_TERM[]){__VA_ARGS__}) / sizeof(ERL_NIF_TERM))
/* Adds to `notes`, in the order of the statements. */
#define NOTE(term) (noted = (term), notes = enif_make_list_cell(env, noted, notes))
#define NOTES ERL_NIF_TERM notes = enif_make_list(env, 0), noted
#define DONE enif_make_reverse_list(env, notes, &notes); return notes

static int number(ErlNifEnv *env, ERL_NIF_TERM term) { int value = 0; enif_get_int(env, term, &value); return value; }
static ERL_NIF_TERM bytes(ErlNifEnv *env, const void *data, size_t size) {
    ERL_NIF_TERM term;
    memcpy(enif_make_new_binary(env, size, &term), data, size);
    return term;
}

NIF(types) {
    ERL_NIF_TERM t = argv[0];
    return LIST(INT(enif_term_type(env, t)), INT(enif_is_atom(env, t)), INT(enif_is_binary(env, t)), INT(enif_is_empty_list(env, t)),
        INT(enif_is_fun(env, t)), INT(enif_is_list(env, t)), INT(enif_is_map(env, t)), INT(enif_is_number(env, t)),
        INT(enif_is_pid(env, t)), INT(enif_is_port(env, t)), INT(enif_is_ref(env, t)), INT(enif_is_tuple(env, t)));
}

NIF(numbers) {
    NOTES; int i; unsigned u; long l; unsigned long ul; double d;
    NOTE(enif_get_int(env, argv[0], &i) ? enif_make_int(env, i) : ATOM("no"));
    NOTE(enif_get_uint(env, argv[0], &u) ? enif_make_uint(env, u) : ATOM("no"));
    NOTE(enif_get_long(env, argv[0], &l) ? enif_make_long(env, l) : ATOM("no"));
    NOTE(enif_get_ulong(env, argv[0], &ul) ? enif_make_ulong(env, ul) : ATOM("no"));
    NOTE(enif_get_double(env, argv[0], &d) ? enif_make_double(env, d * d) : ATOM("no"));
    DONE;
}

NIF(read_text) {
    NOTES; char buffer[300]; unsigned length, room = number(env, argv[1]); int encoding = number(env, argv[2]);
    int is_atom = enif_is_atom(env, argv[0]);
    int written = (is_atom ? enif_get_atom : enif_get_string)(env, argv[0], buffer, room, encoding);
    NOTE(INT(written));
    NOTE(bytes(env, buffer, written ? strlen(buffer) : 0));
    NOTE((is_atom ? enif_get_atom_length : enif_get_string_length)(env, argv[0], &length, encoding) ? INT(length) : ATOM("no"));
    DONE;
}

NIF(make_atoms) {
    NOTES; ErlNifBinary name; ERL_NIF_TERM atom; int encoding = number(env, argv[1]);
    enif_inspect_binary(env, argv[0], &name);
    NOTE(enif_make_existing_atom_len(env, (char *)name.data, name.size, &atom, encoding) ? atom : INT(0));
    NOTE(enif_make_new_atom_len(env, (char *)name.data, name.size, &atom, encoding) ? atom : INT(0));
    NOTE(INT(enif_make_existing_atom_len(env, (char *)name.data, name.size, &atom, encoding)));
    DONE;
}

NIF(make_string) {
    ErlNifBinary text;
    enif_inspect_binary(env, argv[0], &text);
    return enif_make_string_len(env, (char *)text.data, text.size, number(env, argv[1]));
}

NIF(maps) {
    NOTES; ERL_NIF_TERM out; size_t size;
    NOTE(enif_get_map_size(env, argv[0], &size) ? INT(size) : ATOM("no"));
    NOTE(enif_get_map_value(env, argv[0], argv[1], &out) ? out : ATOM("no"));
    NOTE(enif_make_map_put(env, argv[0], argv[1], INT(0), &out) ? out : ATOM("no"));
    NOTE(enif_make_map_update(env, argv[0], argv[1], INT(0), &out) ? out : ATOM("no"));
    NOTE(enif_make_map_remove(env, argv[0], argv[1], &out) ? out : ATOM("no"));
    DONE;
}

NIF(from_arrays) {
    const ERL_NIF_TERM *keys; int count; ERL_NIF_TERM map;
    enif_get_tuple(env, argv[0], &count, &keys);
    return enif_make_map_from_arrays(env, (ERL_NIF_TERM *)keys, (ERL_NIF_TERM *)keys, count, &map) ? map : ATOM("no");
}

/* Moves an iterator as the string says, and notes where it is after each move. */
NIF(walk) {
    NOTES; ErlNifMapIterator it; ERL_NIF_TERM key, value; char moves[200];
    enif_get_string(env, argv[2], moves, sizeof moves, ERL_NIF_LATIN1);
    if (!enif_map_iterator_create(env, argv[0], &it, number(env, argv[1]))) return ATOM("no");
    for (char *move = moves; *move; move++) {
        int moved = *move == '>' ? enif_map_iterator_next(env, &it) : *move == '<' ? enif_map_iterator_prev(env, &it) : 9;
        if (!enif_map_iterator_get_pair(env, &it, &key, &value)) key = ATOM("no");
        NOTE(enif_make_tuple4(env, key, INT(moved), INT(enif_map_iterator_is_head(env, &it)), INT(enif_map_iterator_is_tail(env, &it))));
    }
    enif_map_iterator_destroy(env, &it);
    DONE;
}

NIF(resize) {
    NOTES; ErlNifBinary binary, huge;
    enif_inspect_iolist_as_binary(env, argv[0], &binary);
    size_t kept = binary.size, size = number(env, argv[1]);
    NOTE(INT(enif_realloc_binary(&binary, 20000)));
    memset(binary.data + kept, '.', 20000 - kept);
    NOTE(INT(enif_realloc_binary(&binary, size)));
    NOTE(enif_make_binary(env, &binary));
    NOTE(bytes(env, binary.data, binary.size < 3 ? binary.size : 3));
    enif_release_binary(&binary);
    NOTE(INT(enif_alloc_binary((size_t)1 << 60, &huge)));
    DONE;
}

NIF(encode) { ErlNifBinary binary; enif_term_to_binary(env, argv[0], &binary); return enif_make_binary(env, &binary); }
NIF(decode) {
    ErlNifBinary binary; ERL_NIF_TERM term;
    enif_inspect_binary(env, argv[0], &binary);
    size_t used = enif_binary_to_term(env, binary.data, binary.size, &term, number(env, argv[1]));
    return used ? enif_make_tuple2(env, term, INT(used)) : ATOM("no");
}

static ERL_NIF_TERM joined(ErlNifEnv *env, SysIOVec *spans, int count) {
    char all[2000]; size_t size = 0;
    for (int at = 0; at < count; size += spans[at++].iov_len) memcpy(all + size, spans[at].iov_base, spans[at].iov_len);
    return bytes(env, all, size);
}

static ErlNifIOQueue *queue;
NIF(enqueue) {
    ErlNifIOVec room, *vector = number(env, argv[3]) & 1 ? &room : NULL; ERL_NIF_TERM tail;
    ErlNifEnv *owner = number(env, argv[3]) & 2 ? NULL : env;
    if (!enif_inspect_iovec(owner, number(env, argv[1]), argv[0], &tail, &vector)) return ATOM("no");
    ERL_NIF_TERM facts[] = {INT(vector->size), tail, INT(enif_ioq_enqv(queue, vector, number(env, argv[2])))};
    if (!owner) enif_free_iovec(vector);
    return enif_make_list_from_array(env, facts, 3);
}
NIF(enqueue_binary) {
    ErlNifBinary binary;
    enif_alloc_binary(4, &binary);
    memcpy(binary.data, "tail", 4);
    return INT(enif_ioq_enq_binary(queue, &binary, 1));
}
NIF(dequeue) {
    NOTES; size_t size; int count; ERL_NIF_TERM head;
    NOTE(enif_ioq_deq(queue, number(env, argv[0]), &size) ? INT(size) : ATOM("no"));
    SysIOVec *spans = enif_ioq_peek(queue, &count);
    NOTE(joined(env, spans, count));
    NOTE(enif_ioq_peek_head(env, queue, &size, &head) ? INT(enif_is_identical(head, joined(env, spans, 1)) && size == spans->iov_len) : ATOM("no"));
    NOTE(INT(enif_ioq_size(queue)));
    DONE;
}

NIF(print) { char text[500]; enif_snprintf(text, sizeof text, "%T", argv[0]); return bytes(env, text, strlen(text)); }
NIF(formats) {
    NOTES; char text[200];
    enif_snprintf(text, sizeof text, "%d %5u|%-5x|%05ld %lld %c %s %.2s %% %.2f %e %*d %b64d %bpu", -1, 2u, 255u, 4L, 1LL << 40, 'c', "text", "text", 0.5, 1.5, 4, 7, (ErlNifSInt64)-9, (ErlNifUInt)9);
    NOTE(TEXT(text));
    NOTE(INT(enif_snprintf(text, 6, "%T and more", argv[0]) >= 6));
    NOTE(TEXT(text));
    DONE;
}

NIF(hash) { return enif_make_uint64(env, enif_hash(number(env, argv[0]), argv[1], number(env, argv[2]))); }
NIF(term_size) { return INT(enif_term_size(argv[0])); }
NIF(convert) {
    ErlNifTime time = enif_convert_time_unit(number(env, argv[0]), number(env, argv[1]), number(env, argv[2]));
    return time == ERL_NIF_TIME_ERROR ? ATOM("error") : INT(time);
}
NIF(times) {
    return LIST(INT(enif_monotonic_time(ERL_NIF_MSEC)), INT(enif_time_offset(ERL_NIF_SEC)), enif_now_time(env), enif_cpu_time(env),
        enif_make_unique_integer(env, ERL_NIF_UNIQUE_POSITIVE | ERL_NIF_UNIQUE_MONOTONIC), enif_make_ref(env));
}
NIF(facts) {
    NOTES; ErlNifSysInfo info; char value[8]; size_t size = sizeof value; unsigned index; ErlNifPid pid;
    enif_system_info(&info, sizeof info);
    NOTE(LIST(TEXT(info.otp_release), INT(info.nif_major_version), INT(info.nif_minor_version), INT(info.dirty_scheduler_support)));
    NOTE(INT(enif_getenv("NIF_SHORT", value, &size)));
    NOTE(enif_make_tuple2(env, TEXT(value), INT(size)));
    NOTE(INT(enif_getenv("NIF_SHORT", value, &size) > 0));
    NOTE(INT(enif_getenv("NIF_ABSENT", value, &size) < 0));
    NOTE(INT(enif_get_atom_cache_index(env, ATOM("a"), &index) && index <= enif_max_atom_cache_index()));
    enif_set_pid_undefined(&pid);
    NOTE(LIST(enif_make_pid(env, &pid), INT(enif_is_pid_undefined(&pid)), INT(enif_is_process_alive(env, &pid)), INT(enif_send(env, &pid, NULL, INT(1)))));
    NOTE(INT(enif_set_option(env, ERL_NIF_OPT_DELAY_HALT) != 0));
    NOTE(INT(enif_is_current_process_alive(env)));
    NOTE(INT(*(int *)enif_priv_data(env)));
    DONE;
}

NIF(pending) {
    ERL_NIF_TERM reason;
    int before = enif_has_pending_exception(env, NULL);
    int is_exception = enif_is_exception(env, enif_make_badarg(env));
    enif_has_pending_exception(env, &reason);
    enif_raise_exception(env, LIST(INT(before), INT(is_exception), reason));
    return ATOM("ignored");
}
NIF(fail) { return enif_raise_exception(env, argv[0]); }
NIF(fail_later) { ERL_NIF_TERM next[] = {ATOM("late"), INT(2)}; return enif_schedule_nif(env, "fail", number(env, argv[0]), fail, 2, next); }
/* Takes a step on each kind of thread that the list names. */
NIF(hop) {
    ERL_NIF_TERM flags, next[2];
    next[1] = enif_make_list_cell(env, INT(enif_thread_type()), argv[1]);
    return enif_get_list_cell(env, argv[0], &flags, next) ? enif_schedule_nif(env, "hop", number(env, flags), hop, 2, next) : next[1];
}
NIF(use_up) { int calls = 1; while (!enif_consume_timeslice(env, 10)) calls++; return INT(calls <= 10); }

static ErlNifTSDKey key;
static void *worker(void *name) {
    enif_tsd_set(key, name);
    int is_right = !strcmp(enif_thread_name(enif_thread_self()), enif_tsd_get(key)) && enif_monotonic_time(ERL_NIF_SEC) == ERL_NIF_TIME_ERROR;
    enif_thread_exit(is_right ? "right" : "wrong");
    return "returned";
}
static void *contend(void *lock) {
    long busy = enif_rwlock_tryrwlock(lock) == EBUSY, shared = enif_rwlock_tryrlock(lock) == 0;
    if (shared) enif_rwlock_runlock(lock);
    return (void *)(busy * 10 + shared);
}
NIF(threads) {
    NOTES; ErlNifTid thread; void *result;
    ErlNifThreadOpts *options = enif_thread_opts_create("options");
    options->suggested_stack_size = 64;
    enif_tsd_key_create("key", &key);
    NOTE(INT(enif_thread_create("worker", &thread, worker, "worker", options)));
    NOTE(INT(enif_equal_tids(thread, enif_thread_self())));
    NOTE(INT(enif_thread_join(thread, &result)));
    NOTE(TEXT(result));
    NOTE(INT(enif_tsd_get(key) == NULL));
    enif_tsd_key_destroy(key);
    enif_thread_opts_destroy(options);
    ErlNifRWLock *lock = enif_rwlock_create("shared");
    NOTE(TEXT(enif_rwlock_name(lock)));
    for (int writes = 0; writes < 2; writes++) {
        (writes ? enif_rwlock_rwlock : enif_rwlock_rlock)(lock);
        enif_thread_create("contender", &thread, contend, lock, NULL);
        enif_thread_join(thread, &result);
        NOTE(INT(result));
        (writes ? enif_rwlock_rwunlock : enif_rwlock_runlock)(lock);
    }
    enif_rwlock_destroy(lock);
    ErlNifMutex *mutex = enif_mutex_create("mutex");
    ErlNifCond *condition = enif_cond_create("condition");
    NOTE(LIST(TEXT(enif_mutex_name(mutex)), TEXT(enif_cond_name(condition)), INT(enif_mutex_trylock(mutex))));
    enif_cond_signal(condition);
    enif_mutex_unlock(mutex);
    enif_cond_destroy(condition);
    enif_mutex_destroy(mutex);
    DONE;
}

NIF(command) {
    ErlNifPort port;
    if (!enif_get_local_port(env, argv[0], &port) && !enif_whereis_port(env, argv[0], &port)) return ATOM("no");
    return LIST(INT(enif_is_port_alive(env, &port)), INT(enif_port_command(env, &port, NULL, argv[1])));
}

typedef struct { ErlNifPid owner; int ends[2]; ErlNifMonitor monitors[2]; char *page; } Thing;
static ErlNifResourceType *thing_type, *ballast_type;
static ErlNifMutex *count_lock;
static long ballast;
#define THING Thing *thing; if (!enif_get_resource(env, argv[0], thing_type, (void **)&thing)) return enif_make_badarg(env)

static void tell(ErlNifEnv *env, Thing *thing, ERL_NIF_TERM message) { enif_send(env, &thing->owner, NULL, message); }
static void destroy(ErlNifEnv *env, void *thing) { munmap(((Thing *)thing)->page, 8192); tell(env, thing, ATOM("destroyed")); }
static void stop(ErlNifEnv *env, void *thing, ErlNifEvent event, int is_direct) { close(event); tell(env, thing, ATOM("stopped")); }
static void down(ErlNifEnv *env, void *object, ErlNifPid *pid, ErlNifMonitor *monitor) {
    Thing *thing = object;
    tell(env, thing, enif_make_tuple4(env, ATOM("down"), INT(enif_compare_monitors(monitor, &thing->monitors[1])),
        INT(enif_is_process_alive(env, pid)), INT(enif_demonitor_process(env, thing, monitor) != 0)));
}
static void call(ErlNifEnv *env, void *thing, void *data) { *(size_t *)data = enif_sizeof_resource(thing); }
static void drop_ballast(ErlNifEnv *env, void *object) { enif_mutex_lock(count_lock); ballast--; enif_mutex_unlock(count_lock); }

NIF(thing) {
    Thing *thing = enif_alloc_resource(thing_type, sizeof *thing);
    enif_self(env, &thing->owner);
    if (pipe(thing->ends)) return enif_make_badarg(env);
    thing->page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(thing->page, 'p', 4096);
    mprotect(thing->page + 4096, 4096, PROT_NONE);
    ERL_NIF_TERM term = enif_make_resource(env, thing);
    enif_release_resource(thing);
    return term;
}
NIF(page) { THING; int start = number(env, argv[1]); return enif_make_resource_binary(env, thing, thing->page + start, number(env, argv[2])); }
NIF(poke) { THING; return INT(write(thing->ends[1], "x", 1)); }
NIF(drain) { THING; char byte; return INT(read(thing->ends[0], &byte, 1)); }
NIF(choose) {
    THING; int end = number(env, argv[1]);
    int answer = enif_select(env, end < 0 ? end : thing->ends[end], number(env, argv[2]), thing, NULL, argv[3]);
    /* Whether `stop` is called at once or later is the runtime's choice. */
    int stops = ERL_NIF_SELECT_STOP_CALLED | ERL_NIF_SELECT_STOP_SCHEDULED;
    return LIST(INT(answer < 0), INT((answer & stops) != 0), INT(answer & 0xff & ~stops));
}
NIF(choose_custom) {
    THING; ErlNifEnv *home = enif_alloc_env();
    int answer = enif_select_read(env, thing->ends[0], thing, &thing->owner, enif_make_copy(home, argv[1]), home);
    enif_free_env(home);
    return INT(answer);
}
NIF(watch) {
    NOTES; THING; ErlNifPid pid;
    enif_get_local_pid(env, argv[1], &pid);
    for (int at = 0; at < 2; at++) NOTE(INT(enif_monitor_process(env, thing, &pid, &thing->monitors[at])));
    NOTE(INT(enif_compare_monitors(&thing->monitors[0], &thing->monitors[1]) != 0));
    NOTE(INT(enif_is_ref(env, enif_make_monitor_term(env, &thing->monitors[0]))));
    for (int at = 0; at < 2; at++) NOTE(INT(enif_demonitor_process(env, thing, &thing->monitors[0]) != 0));
    DONE;
}
NIF(dyncall) { size_t size = 0; return enif_dynamic_resource_call(env, argv[0], argv[1], argv[2], &size) ? ATOM("no") : INT(size == sizeof(Thing)); }

/* Gives the number of these resources that are alive. It releases one under the destructor's lock. */
NIF(add_ballast) {
    void *kept = enif_alloc_resource(ballast_type, 100000);
    memset(kept, 1, 100000);
    enif_make_resource(env, kept);
    enif_mutex_lock(count_lock);
    long alive = ballast += 2;
    enif_release_resource(enif_alloc_resource(ballast_type, 1));
    enif_release_resource(kept);
    enif_mutex_unlock(count_lock);
    return INT(alive);
}
NIF(count_ballast) { enif_mutex_lock(count_lock); long alive = ballast; enif_mutex_unlock(count_lock); return INT(alive); }

static int load(ErlNifEnv *env, void **data, ERL_NIF_TERM info) {
    ErlNifResourceTypeInit init = {destroy, stop, down, 4, call};
    thing_type = enif_init_resource_type(env, "thing", &init, ERL_NIF_RT_CREATE, NULL);
    ballast_type = enif_open_resource_type(env, NULL, "ballast", drop_ballast, ERL_NIF_RT_CREATE, NULL);
    queue = enif_ioq_create(ERL_NIF_IOQ_NORMAL);
    count_lock = enif_mutex_create("count");
    *data = enif_realloc(enif_alloc(1), sizeof(int));
    *(int *)*data = number(env, info);
    return 0;
}

#define ROW(name, arity) {#name, arity, name, 0}
static ErlNifFunc functions[] = {
    ROW(types, 1), ROW(numbers, 1), ROW(read_text, 3), ROW(make_atoms, 2), ROW(make_string, 2), ROW(maps, 2), ROW(from_arrays, 1),
    ROW(walk, 3), ROW(resize, 2), ROW(encode, 1), ROW(decode, 2), ROW(enqueue, 4), ROW(enqueue_binary, 0), ROW(dequeue, 1),
    ROW(print, 1), ROW(formats, 1), ROW(hash, 3), ROW(term_size, 1), ROW(convert, 3), ROW(times, 0), ROW(facts, 0), ROW(pending, 0),
    ROW(fail_later, 1), ROW(hop, 2), ROW(use_up, 0), ROW(threads, 0), ROW(command, 2), ROW(thing, 0), ROW(page, 3), ROW(poke, 1),
    ROW(drain, 1), ROW(choose, 4), ROW(choose_custom, 2), ROW(watch, 2), ROW(dyncall, 3), ROW(add_ballast, 0), ROW(count_ballast, 0),
};
ERL_NIF_INIT(api, functions, load, NULL, NULL, NULL)
