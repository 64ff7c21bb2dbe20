%% Generated programs as bytecode. They follow this text, after programs/0.
-module(twin).
-export([programs/0]).
-import(batch, [id/1, note/1]).
-record(r, {x = 1, y = 2.0, z = []}).

