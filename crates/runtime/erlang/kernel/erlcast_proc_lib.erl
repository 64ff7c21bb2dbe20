%% A crash report about code that the build left out comes with the way to keep that code.
-module(erlcast_proc_lib).
-erlcast_overrides(proc_lib).
-export([crash_report/4]).

-spec crash_report(error | exit | throw, term(), term(), erlang:stacktrace()) -> ok.
crash_report(Class, Reason, Start, Trace) ->
    _ = logger:allow(error, proc_lib) andalso erlcast_report:suggest_keep({Reason, Trace}),
    proc_lib:crash_report(Class, Reason, Start, Trace).
