%% The io protocol on standard input and output.
-module(standard_streams).
-export([main/1]).

main(_) ->
    show(io:get_line("line> ")),
    show(io:get_chars("", 3)),
    show(io:get_chars("", 0)),
    show(io:get_line(rest)),
    show(io:fread("numbers> ", "~d ~d ~s")),
    show(io:read("term> ")),
    show(io:get_line("")),
    show(io:setopts([binary])),
    show(io:get_line("")),
    show(file:read(standard_io, 2)),
    show(file:read_line(standard_io)),
    show(io:setopts([{encoding, latin1}])),
    show(file:read(standard_io, 3)),
    io:format("~ts~n", [[1000, $x]]),
    show(io:setopts([list, {encoding, unicode}])),
    show([io:get_line(""), io:get_line(""), io:get_line(""), io:get_chars("", 1), io:read("")]),
    show([Option || {Key, _} = Option <- io:getopts(), Key =:= binary orelse Key =:= encoding]),
    show([io:setopts([unknown]), io:columns(), io:request(standard_io, unknown)]),
    show(io:requests([{put_chars, unicode, "one "}, nl, {put_chars, latin1, <<"t", 233, "\n">>}])),
    io:put_chars([<<"nested ">>, [[$é] | <<" 🙂"/utf8>>], "\n"]),
    show([try Fun() catch error:Reason -> Reason end
          || Fun <- [fun() -> io:put_chars([atom]) end, fun() -> io:put_chars(<<255>>) end,
                     fun() -> io:format(lists:concat(["~", p]), []) end]]),
    Tag = make_ref(),
    user ! {io_request, self(), Tag, {put_chars, unicode, io_lib, format, ["~w~n", [by_message]]}},
    show(receive {io_reply, Tag, Reply} -> Reply end).

show(Term) -> io:format("~0tp~n", [Term]).
