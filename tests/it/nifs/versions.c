/* One version of a library, by the macro VERSION, that says when each of its callbacks runs. */
#include <erl_nif.h>
#include <unistd.h>

#define NIF(name) static ERL_NIF_TERM name(ErlNifEnv *env, int argc, const ERL_NIF_TERM argv[])

static ErlNifResourceType *type;
static ErlNifPid listener;
static _Atomic int threads_told, is_halting;

static void tell(ErlNifEnv *env, const char *event, long detail) {
    enif_send(env, &listener, NULL, enif_make_tuple3(env, enif_make_atom(env, event), enif_make_int(env, VERSION), enif_make_long(env, detail)));
}
static void destroy(ErlNifEnv *env, void *object) { tell(env, "destroy", (long)enif_priv_data(env)); }
static void on_unload_thread(void *data) { threads_told++; }
static void on_halt(void *data) { printf("halting %ld\n", (long)data); is_halting = 1; }

/* `info` is {Listener, Flags, Status}. */
static int start(ErlNifEnv *env, void **data, ERL_NIF_TERM info, const char *event) {
    const ERL_NIF_TERM *items; int count, flags, status; ErlNifResourceFlags tried;
    enif_get_tuple(env, info, &count, &items);
    enif_get_local_pid(env, items[0], &listener);
    enif_get_int(env, items[1], &flags);
    enif_get_int(env, items[2], &status);
    type = enif_open_resource_type(env, NULL, "thing", destroy, flags, &tried);
    tell(env, event, type ? (long)tried : -(long)tried);
    *data = (void *)(long)(VERSION * 100);
    if (enif_set_option(env, ERL_NIF_OPT_ON_UNLOAD_THREAD, on_unload_thread)) return 98;
    if (enif_set_option(env, ERL_NIF_OPT_ON_HALT, on_halt) || enif_set_option(env, ERL_NIF_OPT_DELAY_HALT)) return 99;
    return status;
}
static int load(ErlNifEnv *env, void **data, ERL_NIF_TERM info) { return start(env, data, info, "load"); }
static int upgrade(ErlNifEnv *env, void **data, void **old, ERL_NIF_TERM info) {
    int status = start(env, data, info, "upgrade");
    tell(env, "old", (long)*old);
    return status;
}
static void unload(ErlNifEnv *env, void *data) { tell(env, "unload", (long)data + (threads_told > 0)); }

NIF(version) { return enif_make_int(env, VERSION); }
NIF(thing) {
    void *object = enif_alloc_resource(type, 1);
    ERL_NIF_TERM term = enif_make_resource(env, object);
    enif_release_resource(object);
    return term;
}
NIF(is_thing) { void *object; return enif_make_int(env, enif_get_resource(env, argv[0], type, &object)); }
NIF(linger) {
    tell(env, "lingering", 0);
    while (!is_halting) usleep(1000);
    usleep(20000);
    enif_fprintf(stdout, "done with %T\n", argv[0]);
    return argv[0];
}

static ErlNifFunc functions[] = {
    {"version", 0, version}, {"thing", 0, thing}, {"is_thing", 1, is_thing}, {"linger", 1, linger, ERL_NIF_DIRTY_JOB_IO_BOUND},
#ifdef EXTRA
    EXTRA
#endif
};
#ifdef NO_UPGRADE
#define upgrade NULL
#endif
ERL_NIF_INIT(versioned, functions, load, NULL, upgrade, unload)
