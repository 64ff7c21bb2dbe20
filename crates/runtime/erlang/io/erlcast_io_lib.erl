%% When a format is wrong, `io_lib` asks the code server whether that is for want of its own modules.
%% A program always has them, and should not start kernel to learn it.
-module(erlcast_io_lib).
-erlcast_overrides(io_lib).
-export([test_modules_loaded/3]).

-spec test_modules_loaded(error | exit | throw, term(), erlang:stacktrace()) -> ok.
test_modules_loaded(_, _, _) ->
    ok.
