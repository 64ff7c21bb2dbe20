//! System time when the host's clock is stepped.

use expect_test::expect;

use crate::project::Project;

#[test]
fn system_time_follows_a_step_of_the_clock() {
    let project = Project::new(
        r#"
        %%- step.c
        /* Moves the wall clock by as many hours as the file `ahead` has bytes. */
        #include <sys/stat.h>
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int clock_gettime(clockid_t clock, struct timespec *time) {
            struct stat ahead;
            int status = syscall(SYS_clock_gettime, clock, time);
            if (clock == CLOCK_REALTIME && stat("ahead", &ahead) == 0)
                time->tv_sec += 3600 * ahead.st_size;
            return status;
        }
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(_) ->
            Start = {erlang:system_time(), erlang:monotonic_time()},
            ok = file:write_file("ahead", "123"),
            timer:sleep(1100),
            show(unwatched, Start),
            Offset = erlang:time_offset(),
            Monitor = monitor(time_offset, clock_service),
            Tagged = monitor(time_offset, clock_service, [{tag, moved}]),
            demonitor(monitor(time_offset, clock_service)),
            ok = file:rename("one", "ahead"),
            receive {moved, Tagged, time_offset, clock_service, _} -> ok end,
            receive {'CHANGE', Monitor, time_offset, clock_service, New} -> ok end,
            show(watched, Start),
            io:format("~w~n", [{hours(New - Offset), process_info(self(), messages)}]).
        show(When, {System, Monotonic}) ->
            io:format("~w: ~w ~w~n", [When, hours(erlang:system_time() - System),
                                      hours(erlang:monotonic_time() - Monotonic)]).
        hours(Native) -> round(Native / 3.6e12).
        "#,
    );
    project.write("one", "1");
    let script = "cc -shared -fPIC step.c -o step.so; erlcast build m.erl -o m 2>/dev/null
        LD_PRELOAD=./step.so ./m";
    expect![[r#"
        unwatched: 3 0
        watched: 1 0
        {-2,{messages,[]}}
    "#]]
    .assert_eq(&project.shell(script).transcript());
}
