%% The registry needs a linked-in driver, which a built program lacks. So it is refused on Windows as
%% it is elsewhere.
-module(erlcast_win32reg).
-erlcast_overrides(win32reg).
-export([open/1]).

-spec open([read | write]) -> {error, enotsup}.
open(_) -> {error, enotsup}.
