%% Compiles modules with OTP's compiler, for a program that carries their bytecode.
%%
%% The request is a list of `{Source, Features, Forms}`, whose parse transforms have run. The answer
%% is a list with the `.beam` file of each, or `error`.
-module(erlcast_compile).
-include("erlcast_vm.hrl").
%% None of the user's code runs, so nothing is observed.
-compile(nowarn_unused_function).

answer(Modules, _) ->
    [compile(Module) || Module <- Modules].

compile({Source, Features, Forms}) ->
    %% `erlc` adds this chunk, and the md5 by which other nodes know the module's funs covers it.
    Meta = [{<<"Meta">>, term_to_binary([{enabled_features, Features}])} || Features =/= []],
    Options = [debug_info, {source, Source}, {features, Features}, {extra_chunks, Meta}
               | [{feature, Feature, enable} || Feature <- Features]],
    case compile:noenv_forms([settled(Form) || Form <- Forms], Options) of
        {ok, _, Beam} -> Beam;
        _ -> error
    end.

%% The build has run the transforms, and has judged the warnings.
settled({attribute, At, compile, Options}) ->
    {attribute, At, compile, [Option || Option <- lists:flatten([Options]), is_open(Option)]};
settled(Form) ->
    Form.

is_open({parse_transform, _}) -> false;
is_open(Option) -> Option =/= warnings_as_errors.
