%% Finds how the values that a native fun captures become those of the same fun in bytecode.
%%
%% Native code captures variables of the source. OTP's compiler captures what its optimisations
%% leave, in the order of the names that it has made up: `T = {ok, X}, fun() -> {ok, Y} = T, Y end`
%% captures `X` there and `T` here. Nothing in a `.beam` file tells which. So this takes a module
%% through the front of that compiler again, with a *mark* before each fun that mentions the
%% variables, and sees what has become of them by the time that the fun is made. A mark could change
%% what the optimiser does, so a fun counts only if its code is the same with and without marks.
%%
%% The request is `{Code, [{Beam, IsMadeFromForms, Forms, Funs}]}`, with this module's own bytecode
%% and with a `{Name, PlainName, Line, Variables}` for each native fun. The answer has each `Beam`,
%% with a chunk `Twin` that holds a list of `{Name, BytecodeName, Outward, Inward | none}`. The last
%% two are lists of recipes, each of which makes one captured value from those of the other side.
-module(erlcast_twins).
-export([annotate/1]).
-include("erlcast_vm.hrl").
%% None of the user's code runs, so nothing is observed.
-compile(nowarn_unused_function).

-type recipe() :: Position :: non_neg_integer()
                | {literal, term()}
                | {element, non_neg_integer(), recipe()} | {head | tail, recipe()}
                | {tuple, [recipe()]} | {cons, [recipe()]}.

%% The runtime follows a recipe by recursion.
-define(DEPTH, 8).

%% A runner is interpreted, which is too slow for walking over whole modules.
answer({Code, Modules}, _) ->
    {module, Module} = code:load_binary(erlcast_twins, "", Code),
    [Module:annotate(It) || It <- Modules].

-spec annotate({binary(), boolean(), [erl_parse:abstract_form()], [tuple()]}) -> binary().
annotate({Beam, IsMadeFromForms, Forms, Funs}) ->
    case twins(Beam, IsMadeFromForms, Forms, Funs) of
        [] ->
            Beam;
        Twins ->
            {ok, _, Chunks} = beam_lib:all_chunks(Beam),
            Chunk = {"Twin", term_to_binary(Twins, [deterministic])},
            {ok, Annotated} = beam_lib:build_module([Chunk | lists:keydelete("Twin", 1, Chunks)]),
            Annotated
    end.

twins(Beam, IsMadeFromForms, AllForms, Funs) ->
    Declared = lists:flatten([Option || {attribute, _, compile, Option} <- AllForms]),
    Options = lists:filter(fun shapes_code/1, Declared ++ recorded_options(Beam)),
    Forms = [Form || Form <- AllForms, not is_directive(Form)],
    maybe
        {ok, _, Early} ?= compile:noenv_forms(Forms, [to_core0 | Options]),
        {ok, _, Plain} ?= compile:noenv_forms(Forms, [to_core | Options]),
        true ?= IsMadeFromForms orelse is_source_of(Beam, Plain, Options),
        Without = functions(Plain, Options),
        %% A mark would keep the compiler from inlining a fun, and so change the one around that.
        Kept = #{agreed_part(Name) => true || {Name, _} := _ <- Without, is_lambda(Name)},
        Wanted = [Fun || {Name, _, _, _} = Fun <- Funs, is_map_key(agreed_part(Name), Kept)],
        {ok, _, Marked} ?= compile:noenv_forms(mark(Early, Wanted), [from_core, to_core | Options]),
        WithMarks = functions(Marked, Options),
        [Twin || _ := Function <- maps:iterator(WithMarks, ordered),
                 {_, Lambda, _, _} = Twin <- marked_funs(Function),
                 is_same([Lambda], WithMarks, Without, [])]
    else
        _ -> []
    end.

recorded_options(Beam) ->
    case beam_lib:chunks(Beam, [compile_info]) of
        {ok, {_, [{compile_info, Info}]}} -> proplists:get_value(options, Info, []);
        _ -> []
    end.

is_directive({attribute, _, compile, _}) -> true;
is_directive(_) -> false.

%% The other options print, write or stop early, or have had their effect on the forms.
shapes_code({Key, _}) ->
    lists:member(Key, [inline, inline_size, inline_effort, inline_unroll, no_auto_import, features]);
shapes_code({feature, _, _}) ->
    true;
shapes_code(Option) when is_atom(Option) ->
    lists:member(Option, [inline, inline_list_funcs, export_all, tuple_calls, line_coverage])
        orelse lists:prefix("no_", atom_to_list(Option));
shapes_code(_) ->
    false.

%% A file that was given may come from another version of the compiler.
is_source_of(Beam, Core, Options) ->
    case compile:noenv_forms(Core, [from_core, no_copt | Options]) of
        {ok, _, Again} -> beam_lib:chunks(Again, ["Code"]) =:= beam_lib:chunks(Beam, ["Code"]);
        _ -> false
    end.

%%% Marks, in Core Erlang.

mark(Module, Funs) ->
    ByName = #{PlainName => Fun || {_, PlainName, _, _} = Fun <- Funs},
    cerl_trees:map(fun(Node) -> mark(cerl:type(Node), Node, ByName) end, Module).

mark('fun', Fun, ByName) ->
    mark_before(Fun, Fun, ByName);
%% A fun that calls itself is the one definition of a `letrec`, where no mark can stand.
mark(letrec, Letrec, ByName) ->
    Definitions = [{Name, without_mark(Fun)} || {Name, Fun} <- cerl:letrec_defs(Letrec)],
    Mended = cerl:update_c_letrec(Letrec, Definitions, cerl:letrec_body(Letrec)),
    mark_before(Mended, element(2, hd(Definitions)), ByName);
mark(_, Node, _) ->
    Node.

without_mark(Node) ->
    case cerl:is_c_seq(Node) of
        true -> cerl:seq_body(Node);
        false -> Node
    end.

%% The mark has the tuples and lists that the fun builds from its variables too, since the compiler
%% captures such a term instead if it has one at hand.
mark_before(Node, Fun, ByName) ->
    Annotations = cerl:get_ann(Fun),
    maybe
        {id, {_, _, PlainName}} ?= lists:keyfind(id, 1, Annotations),
        #{PlainName := {Name, _, Line, Variables}} ?= ByName,
        [Line | _] ?= [erl_anno:line(At) || At <- Annotations, is_integer(At) orelse is_location(At)],
        [] ?= Variables -- cerl_trees:free_variables(Fun),
        Positions = #{Variable => At || {At, Variable} <- lists:enumerate(0, Variables)},
        Collect = fun(Part, Found) ->
                          [{Recipe, Part} || cerl:is_data(Part), not cerl:is_literal(Part),
                                             {ok, Recipe} <- [built_from(Part, Positions, ?DEPTH div 2)]] ++ Found
                  end,
        Own = [{At, cerl:c_var(Variable)} || {At, Variable} <- lists:enumerate(0, Variables)],
        {Recipes, Values} = lists:unzip(Own ++ lists:ukeysort(1, cerl_trees:fold(Collect, [], Fun))),
        Label = cerl:abstract({Name, length(Variables), Recipes}),
        cerl:c_seq(cerl:c_primop(cerl:c_atom(erlcast_mark), [Label | Values]), Node)
    else
        _ -> Node
    end.

is_location({Line, Column}) -> is_integer(Line) andalso is_integer(Column);
is_location(_) -> false.

-spec built_from(cerl:cerl(), #{atom() => non_neg_integer()}, integer()) -> {ok, recipe()} | error.
built_from(Node, Positions, Depth) ->
    case cerl:type(Node) of
        var -> maps:find(cerl:var_name(Node), Positions);
        literal -> {ok, {literal, cerl:concrete(Node)}};
        Type when Depth > 0, Type =:= tuple orelse Type =:= cons ->
            combine(Type, [built_from(Part, Positions, Depth - 1) || Part <- cerl:data_es(Node)]);
        _ -> error
    end.

combine(Type, Results) ->
    case lists:member(error, Results) of
        true -> error;
        false -> {ok, {Type, [Recipe || {ok, Recipe} <- Results]}}
    end.

%%% What has become of them, in SSA form, where a fun has its final environment.

%% Each function by its name and arity, as its parameters and its blocks.
functions(Core, Options) ->
    {ok, Prepared} = sys_core_bsm:module(Core, Options),
    {ok, {b_module, _, _, _, _, Functions}, _} = beam_core_to_ssa:module(Prepared, Options),
    #{{Name, Arity} => {Parameters, beam_ssa:linearize(Blocks)}
      || {b_function, #{func_info := {_, Name, Arity}}, Parameters, Blocks, _} <- Functions}.

marked_funs({_, Blocks}) ->
    Definitions = #{Result => {Op, Arguments}
                    || {_, {b_blk, _, Steps, _}} <- Blocks, {b_set, _, Result, Op, Arguments} <- Steps},
    [Twin || {_, {b_blk, _, Steps, _}} <- Blocks,
             {Mark, Making} <- pairs([{Op, Arguments} || {b_set, _, _, Op, Arguments} <- Steps,
                                                         Op =:= erlcast_mark orelse Op =:= make_fun]),
             Twin <- twin(Mark, Making, Definitions)].

pairs([{erlcast_mark, Mark}, {make_fun, Making} | Rest]) -> [{Mark, Making} | pairs(Rest)];
pairs([_ | Rest]) -> pairs(Rest);
pairs([]) -> [].

twin([{b_literal, {Name, Count, Recipes}} | Values], [{b_local, {b_literal, Lambda}, _} | Captured], Definitions) ->
    Ours = lists:zip(Values, Recipes),
    Theirs = [{Value, At} || {At, Value} <- lists:enumerate(0, Captured)],
    Inward = case express_all(lists:sublist(Values, Count), Theirs, Definitions) of
                 {ok, Found} -> Found;
                 error -> none
             end,
    [{Name, Lambda, Outward, Inward}
     || agreed_part(Name) =:= agreed_part(Lambda), {ok, Outward} <- [express_all(Captured, Ours, Definitions)]].

is_lambda(Name) ->
    lists:prefix("-", atom_to_list(Name)).

%% The two compilers number differently the funs that call themselves, as in `'-f/1-Loop/1-0-'`.
agreed_part(Name) ->
    [Start | _] = string:split(lists:droplast(atom_to_list(Name)), "-", trailing),
    case lists:suffix("-fun", Start) of
        true -> Name;
        false -> Start
    end.

%% A recipe for each of `Values`, from those that are `Given` with theirs.
express_all(Values, Given, Definitions) ->
    Parts = lists:append([parts(Value, Recipe, Definitions, ?DEPTH) || {Value, Recipe} <- Given]),
    Known = maps:from_list(Parts ++ lists:reverse(Given)),
    maybe
        {ok, {all, Recipes}} ?= combine(all, [express(Value, Known, Definitions, ?DEPTH) || Value <- Values]),
        {ok, Recipes}
    end.

%% The values that `Value` was built from, each with the way to take it out again.
parts(Value, Recipe, Definitions, Depth) ->
    Direct = case Definitions of
                 _ when Depth =:= 0 -> [];
                 #{Value := {put_tuple, Elements}} ->
                     [{Element, {element, At, Recipe}} || {At, Element} <- lists:enumerate(0, Elements)];
                 #{Value := {put_list, [Head, Tail]}} -> [{Head, {head, Recipe}}, {Tail, {tail, Recipe}}];
                 _ -> []
             end,
    lists:append([parts(Part, Way, Definitions, Depth - 1) || {Part, Way} <- Direct]) ++ Direct.

express({b_literal, Term}, _, _, _) ->
    {ok, {literal, Term}};
express(Value, Known, _, _) when is_map_key(Value, Known) ->
    {ok, map_get(Value, Known)};
express(_, _, _, 0) ->
    error;
express(Value, Known, Definitions, Depth) ->
    Express = fun(Other) -> express(Other, Known, Definitions, Depth - 1) end,
    case Definitions of
        #{Value := {put_tuple, Elements}} -> combine(tuple, lists:map(Express, Elements));
        #{Value := {put_list, Halves}} -> combine(cons, lists:map(Express, Halves));
        #{Value := {get_tuple_element, [Tuple, {b_literal, At}]}} ->
            maybe {ok, Recipe} ?= Express(Tuple), {ok, {element, At, Recipe}} end;
        #{Value := {get_hd, [List]}} -> maybe {ok, Recipe} ?= Express(List), {ok, {head, Recipe}} end;
        #{Value := {get_tl, [List]}} -> maybe {ok, Recipe} ?= Express(List), {ok, {tail, Recipe}} end;
        _ -> error
    end.

%%% Whether the marks have changed anything.

%% Whether the lambdas with these names, and those inside them, are the same in both modules.
is_same([], _, _, _) ->
    true;
is_same([Name | Rest], WithMarks, Without, Done) ->
    Named = fun(Functions) -> [canonical(It) || {Other, _} := It <- Functions, Other =:= Name] end,
    case {Named(WithMarks), Named(Without)} of
        {[{Code, Inner}], [{Code, _}]} ->
            is_same(lists:usort(Inner ++ Rest) -- [Name | Done], WithMarks, Without, [Name | Done]);
        _ ->
            false
    end.

%% A function without its marks, whose variables and labels are numbered in the order of the text,
%% and the names of the lambdas that it mentions.
canonical({Parameters, Blocks}) ->
    Code = [{{b_var, {label, Label}}, without_marks(Steps), terminator(Last)}
            || {Label, {b_blk, _, Steps, Last}} <- Blocks],
    Unused = unused(Code),
    Live = [{Label, [Step || {Result, _, _} = Step <- Steps, not is_map_key(Result, Unused)], Last}
            || {Label, Steps, Last} <- Code],
    {Numbered, _} = number({Parameters, Live}, #{}),
    Inner = [Name || {_, Steps, _} <- Code, {_, _, [{b_local, {b_literal, Name}, _} | _]} <- Steps, is_lambda(Name)],
    {Numbered, Inner}.

without_marks(Steps) ->
    [{Result, Op, arguments(Op, Arguments)} || {b_set, _, Result, Op, Arguments} <- Steps, Op =/= erlcast_mark].

arguments(phi, Sources) -> [{Value, {b_var, {label, From}}} || {Value, From} <- Sources];
arguments(_, Arguments) -> Arguments.

terminator({b_ret, _, Value}) -> {return, Value};
terminator({b_br, _, Test, Yes, No}) -> {branch, Test, {b_var, {label, Yes}}, {b_var, {label, No}}};
terminator({b_switch, _, Value, Default, Cases}) ->
    {switch, Value, [{Key, {b_var, {label, To}}} || {Key, To} <- [{default, Default} | Cases]]}.

%% The tuples and lists that only marks had a use for.
unused(Code) ->
    Visit = fun({Result, Op, _}, {Used, Dead})
                  when (Op =:= put_tuple orelse Op =:= put_list), not is_map_key(Result, Used) ->
                    {Used, Dead#{Result => true}};
               ({_, _, Arguments}, {Used, Dead}) ->
                    {element(2, number(Arguments, Used)), Dead}
            end,
    Steps = lists:append([Steps ++ [{none, last, Last}] || {_, Steps, Last} <- Code]),
    element(2, lists:foldr(Visit, {#{}, #{}}, Steps)).

number({b_var, _} = Variable, Numbers) ->
    Number = maps:get(Variable, Numbers, map_size(Numbers)),
    {{b_var, Number}, Numbers#{Variable => Number}};
number({b_literal, _} = Literal, Numbers) ->
    {Literal, Numbers};
number(Tuple, Numbers) when is_tuple(Tuple) ->
    {Elements, After} = number(tuple_to_list(Tuple), Numbers),
    {list_to_tuple(Elements), After};
number(List, Numbers) when is_list(List) ->
    lists:mapfoldl(fun number/2, Numbers, List);
number(Other, Numbers) ->
    {Other, Numbers}.
