//! Elixir's files, and Mix projects.

use std::net::TcpListener;

use erlcast::project::Elixir;
use expect_test::{Expect, expect};

use crate::project::{Project, skip};

/// Runs `script` among the files of `fixture`, and compares its standard output. What Mix and Elixir
/// say while they compile goes to standard error.
#[track_caller]
fn check(fixture: &str, script: &str, expect: Expect) {
    if Elixir::find().is_err() {
        return skip("there is no Elixir");
    }
    let ended = Project::new(fixture).shell(script);
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());
    expect.assert_eq(&String::from_utf8_lossy(&ended.stdout));
}

#[test]
fn file_starts_in_its_namesake_and_ends_as_an_escript_does() {
    let fixture = r#"
        %%- two_words.ex
        defmodule Other do
          def main(_), do: IO.puts("other")
        end
        defmodule TwoWords do
          def main(["raise"]), do: raise(ArgumentError, "asked for")
          def main(["exit"]), do: exit({:shutdown, 3})
          def main(arguments), do: IO.inspect({arguments, System.argv(), Protocol.consolidated?(Enumerable)})
        end"#;
    let script = "
        erlcast build -O0 two_words.ex
        ./two_words é 'a b'
        ./two_words exit || echo $?
        ./two_words raise 2>&1 | head -2
        erlcast run -O0 two_words.ex --main Other";
    check(
        fixture,
        script,
        expect![[r#"
        {["é", "a b"], ["é", "a b"], true}
        3
        ** (ArgumentError) asked for
            two_words.ex:5: TwoWords.main/1
        other
    "#]],
    );
}

#[test]
fn script_acts_at_each_start_and_can_evaluate_code() {
    let fixture = r#"
        %%- report.exs
        alias String.Chars
        defmodule Point do
          defstruct x: 0
          defimpl Chars, do: def(to_string(point), do: "x=#{point.x}")
        end
        [x] = System.argv()
        IO.puts(Chars.to_string(%Point{x: x}))
        Code.eval_string("defmodule Late, do: def(twice(n), do: if(n, do: n * 2))")
        IO.puts(EEx.eval_string("<%= apply(Late, :twice, [n]) %>", n: 21))"#;
    check(
        fixture,
        "erlcast build -O0 report.exs; ./report 1; ./report 2",
        expect![[r#"
        x=1
        42
        x=2
        42
    "#]],
    );
}

#[test]
fn applications_start_when_anything_could_tell() {
    let fixture = r#"
        %%- late.ex
        defmodule Late do
          require Logger
          def main([what | _]), do: IO.inspect(run(what))
          defp run("bare"), do: {:an_atom, System.argv(), :io.getopts()[:binary], :erlang.system_info(:process_count) < 10}
          defp run("log"), do: Logger.debug("seen")
          defp run("crash") do
            {_, monitor} = spawn_monitor(fn -> raise "boom" end)
            receive do: ({:DOWN, ^monitor, _, _, _} -> :sys.get_state(:logger_proxy) && :ok)
          end
          defp run("options"), do: {:io.setopts(binary: false), URI.default_port("https"), :io.getopts()[:binary], System.argv()}
          defp run("hook"), do: System.at_exit(&IO.puts("status #{&1}"))
          defp run("names"), do: IO.puts(Enum.join(Enum.filter(Process.registered() ++ :ets.all(), &is_atom/1), " "))
          defp run(name), do: (name = String.to_atom(name); Process.whereis(name) != nil or :ets.whereis(name) != :undefined)
        end"#;
    let script = r#"
        export LC_ALL=C.UTF-8
        erlcast build -O0 late.ex
        ./late bare é
        ./late log | grep -o '.debug.*'
        ./late crash | grep -o '.*boom'
        ./late options
        ./late hook
        for name in $(./late names | head -1 | tr ' ' '\n' | grep -i elixir); do ./late $name; done | uniq"#;
    check(
        fixture,
        script,
        expect![[r#"
        {:an_atom, ["bare", "é"], true, true}
        [debug] seen
        ** (RuntimeError) boom
        {:ok, 443, false, ["options"]}
        :ok
        status 0
        true
    "#]],
    );
}

#[test]
fn escript_has_its_configuration_and_its_log() {
    let fixture = r#"
        %%- mix.exs
        defmodule Tool.MixProject do
          use Mix.Project
          def project, do: [app: :tool, version: "1.0.0", escript: [main_module: Tool]]
          def application, do: [extra_applications: [:logger]]
        end
        %%- config/config.exs
        import Config
        config :tool, built_for: config_env()
        config :logger, level: :info, default_formatter: [format: "$level: $message\n"]
        %%- lib/tool.ex
        defmodule Tool do
          require Logger
          def main([]), do: IO.inspect(:erlang.system_info(:process_count) < 10)
          def main(_) do
            Logger.debug("hidden")
            Logger.info(to_string(Application.fetch_env!(:tool, :built_for)))
          end
        end"#;
    let script = "export LC_ALL=C.UTF-8; MIX_ENV=staging erlcast build -O0; ./tool; ./tool log";
    check(
        fixture,
        script,
        expect![[r#"
        true
        info: staging
    "#]],
    );
}

#[test]
fn mistakes_are_named() {
    let fixture = "
        %%- broken.ex
        defmodule Broken, do: def(main(_), do: missing)
        %%- idle.ex
        defmodule Idle, do: def(f, do: 1)
        %%- fetch.exs
        Mix.install([:jason])";
    let script = "
        erlcast build broken.ex 2>&1 | grep error:
        erlcast build idle.ex 2>&1 || true
        erlcast build fetch.exs 2>&1 || true
        ERLCAST_ELIXIR=nowhere erlcast build idle.ex 2>&1 || true
        mkdir -p old/bin old/lib/elixir/ebin; touch old/bin/elixir
        echo '{application, elixir, [{vsn, \"1.14.0\"}]}.' > old/lib/elixir/ebin/elixir.app
        ERLCAST_ELIXIR=old erlcast build idle.ex 2>&1 | grep -o 'is Elixir.*'";
    check(
        fixture,
        script,
        expect![[r#"
            error: undefined variable "missing"
        error: Elixir could not compile the program
        error: no module is named after `idle.ex` and has `main/1`, which is where a program starts. Define it, or name a module with `--main`.
        error: fetch.exs:1: `Mix.install` fetches code at each start: make this a Mix project
        error: Elixir could not compile the program
        error: this program needs Elixir, and `nowhere/bin/elixir` is not Elixir's.
        Install Elixir 1.20 or 1.19, and put it on the PATH or set ERLCAST_ELIXIR to a folder that has its `bin/elixir`.
        is Elixir 1.14.0, which erlcast does not support.
    "#]],
    );
}

const UMBRELLA: &str = r##"
    %%- mix.exs
    defmodule Shop.MixProject do
      use Mix.Project
      def project do
        [apps_path: "apps", version: "2.0.0", releases: [shop: [applications: [till: :permanent]]]]
      end
    end
    %%- rel/vm.args.eex
    -built <%= @release.name %>
    %%- config/config.exs
    import Config
    config :till, prices: [tea: 1, milk: 2], built_for: config_env()
    %%- config/runtime.exs
    import Config
    if config_env() == :prod, do: config(:till, prices: [tea: System.fetch_env!("TEA")])
    %%- apps/till/mix.exs
    defmodule Till.MixProject do
      use Mix.Project
      def project do
        [app: :till, version: "1.0.0", build_path: "../../_build", config_path: "../../config/config.exs",
         deps: [{:money, path: "../../money"}]]
      end
      def application, do: [mod: {Till, []}, extra_applications: [:logger]]
    end
    %%- apps/till/priv/sign.txt
    open
    %%- apps/till/lib/till.ex
    defmodule Till do
      use Application
      def start(_, _) do
        if Application.get_env(:till, :built_for) == :prod do
          IO.inspect(Enum.sort(Application.get_env(:till, :prices)))
          IO.write(File.read!(Application.app_dir(:till, "priv/sign.txt")))
          IO.puts(%Money{cents: :rounding.up(149.2)})
          System.stop()
        end
        Supervisor.start_link([], strategy: :one_for_one)
      end
    end
    %%- apps/till/test/test_helper.exs
    ExUnit.start()
    %%- apps/till/test/till_test.exs
    defmodule TillTest do
      use ExUnit.Case
      test "prints", do: assert(to_string(%Money{cents: 1}) == "1c")
      @tag :wrong
      test "fails", do: assert(:rounding.up(0.5) == 0)
    end
    %%- money/mix.exs
    defmodule Money.MixProject do
      use Mix.Project
      def project, do: [app: :money, version: "0.1.0"]
    end
    %%- money/lib/money.ex
    defmodule Money do
      defstruct [:cents]
      defimpl String.Chars, do: def(to_string(money), do: "#{money.cents}c")
    end
    %%- money/src/rounding.erl
    -module(rounding).
    -export([up/1]).
    up(X) -> ceil(X)."##;

#[test]
fn umbrella_becomes_its_release_and_follows_an_edit_to_a_dependency() {
    let script = "
        build() { erlcast build -O0 --profile prod -o $1; }
        build first
        sed -i 's/cents}c/cents} cents/' money/lib/money.ex
        build second
        rm -r _build apps config money rel
        ./first --version
        TEA=3 ./first
        TEA=4 ./second start
        TEA=5 ./first eval 'IO.inspect({Application.get_env(:till, :prices)[:tea], System.argv(), :init.get_argument(:built)})' -x
        TEA=5 ./first eval 'raise \"no\"' 2>&1 | head -1
        ./first 2>&1 | head -2";
    check(
        UMBRELLA,
        script,
        expect![[r#"
            shop 2.0.0
            [milk: 2, tea: "3"]
            open
            150c
            [milk: 2, tea: "4"]
            open
            150 cents
            {"5", ["-x"], {:ok, [[~c"shop"]]}}
            ** (RuntimeError) no
            ERROR! The configuration could not be read:
            ** (System.EnvError) could not fetch environment variable "TEA" because it is not set
        "#]],
    );
}

#[test]
fn commands_reach_a_running_release_in_elixir() {
    let fixture = r#"
        %%- mix.exs
        defmodule Idle.MixProject do
          use Mix.Project
          def project, do: [app: :idle, version: "1.0.0"]
        end
        %%- lib/idle.ex
        defmodule Idle, do: def(name, do: node())
        %%- rel/vm.args.eex
        -kernel inet_dist_use_interface {127,0,0,1}"#;
    // On a fixed port, it needs no epmd.
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let script = format!(
        r#"
        erlcast build -O0
        export HOME=$PWD ERL_DIST_PORT={port} RELEASE_NODE=a@127.0.0.1 RELEASE_DISTRIBUTION=name RELEASE_COOKIE=secret
        ./idle strat 2>&1 || true
        ./idle start -eval 'io:format("up~n")' | {{
            read -r up
            trap './idle stop' EXIT
            ./idle rpc 'IO.inspect(Idle.name())'
            ./idle rpc 'exit({{:shutdown, 3}})' || echo $?
            ./idle eval 'IO.inspect(Idle.name())'
            ./idle eval 'lists:seq(1, 2).'
            echo '{{:at, node()}}' | ./idle remote | grep -o '{{:at.*'
            ./idle ping
        }}"#
    );
    check(
        fixture,
        &script,
        expect![[r#"
        error: `strat`: this service has no such command. `--help` lists those that it has
        :"a@127.0.0.1"
        3
        :nonode@nohost
        [1,2]
        {:at, :"a@127.0.0.1"}
        pong
    "#]],
    );
}

#[test]
fn ex_unit_gives_its_own_report_and_fails_without_tests() {
    let script = "
        tests() { if erlcast test \"$@\" > report 2>&1; then echo passed; fi; grep -E '^ +1\\) |error:' report || true; }
        tests
        tests -- --exclude wrong
        tests --filter prin
        tests -- --exclude test
        tests --junit out.xml";
    check(
        UMBRELLA,
        script,
        expect![[r#"
          1) test fails (TillTest)
        passed
        passed
        error: no test has run
        error: `--junit` is not for ExUnit: give the arguments of `mix test` after `--`
    "#]],
    );
}

#[test]
fn tests_find_the_project_compiled() {
    let fixture = r#"
        %%- mix.exs
        defmodule Kept.MixProject do
          use Mix.Project
          def project, do: [app: :kept, version: "1.0.0"]
        end
        %%- lib/kept.ex
        defmodule Kept, do: def(one, do: 1)
        %%- test/test_helper.exs
        ExUnit.start()
        %%- test/kept_test.exs
        defmodule KeptTest do
          use ExUnit.Case
          test "elsewhere" do
            assert File.cd!("test", fn -> Mix.Task.run("compile") end) == :noop
            assert Kept.one() == 1
          end
        end"#;
    // The build compiles the project, and the run of the tests does not.
    let script = "erlcast test > report 2> build; grep -c Compiling build report || true";
    check(
        fixture,
        &format!("set -e; {script}"),
        expect![[r#"
            build:1
            report:0
        "#]],
    );
}

#[test]
fn shell_is_iex_with_the_project_started() {
    let script = "
        echo 'IO.puts(%Money{cents: Application.get_env(:till, :prices)[:milk]})' | erlcast shell | grep -o 2c";
    check(
        UMBRELLA,
        script,
        expect![[r#"
        2c
    "#]],
    );
}

#[test]
fn debug_information_has_elixirs_lines() {
    let fixture = "
        %%- lines.ex
        defmodule Lines do
          def main(words) do
            count = length(words)
            IO.puts(count)
          end
        end";
    let script = r#"
        erlcast build -O0 -g lines.ex
        readelf --debug-dump=decodedline lines 2>/dev/null | awk '$1 == "lines.ex" && $2 > 1 {print $1, $2}' | sort -u"#;
    check(
        fixture,
        script,
        expect![[r#"
        lines.ex 2
        lines.ex 3
        lines.ex 4
    "#]],
    );
}

#[test]
fn beam_files_are_inputs_and_an_edit_compiles_one_function() {
    let fixture = "
        %%- sums.ex
        defmodule Sums do
          def main(_), do: IO.inspect({Enum.sum(1..3), apply(Sums, String.to_atom(\"other\"), [])})
          def other, do: FIRST
        end";
    let script = r#"
        build() { "${ERLCAST_ELIXIR:+$ERLCAST_ELIXIR/bin/}elixirc" -o ebin sums.ex; erlcast build -O0 ebin/Elixir.Sums.beam -o sums; }
        PATH=$ERLCAST_OTP/bin:$PATH
        build; ./sums
        # Every function moves down a line.
        sed -i "s/FIRST/:edit_$$_$(date +%s)/; 1G" sums.ex
        ERLCAST_LOG=debug build 2>&1 | grep generating | grep -o 'Elixir[^ ]*'"#;
    check(
        fixture,
        script,
        expect![[r#"
        {6, FIRST}
        Elixir.Sums':other/0
    "#]],
    );
}
