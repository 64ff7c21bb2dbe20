%% Generated programs as bytecode. They follow this text, after programs/0.
-module(twin).
-export([programs/0, id/1, note/1]).
-record(r, {x = 1, y = 2.0, z = []}).

id(Term) -> batch:id(Term).

note(Term) -> batch:note(Term).

