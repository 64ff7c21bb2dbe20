# Compiles files that are in no project, as `elixirc` does, and consolidates the protocols, as Mix does.
#
# The argument is a folder. Its file `question` holds
#
#     [sources: [Path], beams: [Binary], code_path: [Path], consolidates: Boolean]
#
# and its file `answer` gets `[own: [Module], libraries: [Module]]`, where a `Module` is
# `{Name, Binary}`. The libraries are the protocols that were not among the sources.
defmodule Erlcast.Compile do
  @script :erlcast_script
  @definitions [:defmodule, :defprotocol, :defimpl]
  @directives [:alias, :import, :require]

  @spec main([String.t()]) :: :ok
  def main([folder]) do
    question = Path.join(folder, "question") |> File.read!() |> :erlang.binary_to_term()
    ebin = Path.join(folder, "ebin")
    File.mkdir_p!(ebin)
    given = Enum.map(question[:beams], &{:beam_lib.info(&1)[:module], &1})
    write(given, ebin)
    code_path = [ebin | question[:code_path]]
    Code.prepend_paths(Enum.reverse(code_path))

    {scripts, files} = Enum.split_with(question[:sources], &(Path.extname(&1) == ".exs"))
    own = compile(files, ebin) ++ Enum.flat_map(scripts, &compile_script(&1, ebin))
    protocols = if question[:consolidates], do: consolidate(code_path), else: %{}

    answer = [
      own: for({name, beam} <- own, do: {name, Map.get(protocols, name, beam)}),
      libraries: protocols |> Map.drop(Keyword.keys(own)) |> Enum.sort()
    ]

    File.write!(Path.join(folder, "answer"), :erlang.term_to_binary(answer))
  end

  defp compile(files, ebin) do
    case Kernel.ParallelCompiler.compile_to_path(files, ebin, return_diagnostics: true) do
      {:ok, modules, _} ->
        for name <- Enum.sort(modules), do: {name, File.read!(path(name, ebin))}

      {:error, _, _} ->
        System.halt(1)
    end
  end

  # What a script defines is compiled now. What it does becomes the function that the program starts in.
  defp compile_script(file, ebin) do
    expressions =
      case file |> File.read!() |> Code.string_to_quoted!(file: file) do
        {:__block__, _, expressions} -> expressions
        expression -> [expression]
      end

    Enum.each(expressions, &refuse(&1, file))
    {definitions, actions} = Enum.split_with(expressions, &calls?(&1, @definitions))
    declarations = Enum.filter(expressions, &calls?(&1, @definitions ++ @directives))

    parts =
      if Enum.all?(actions, &calls?(&1, @directives)) and definitions != [] do
        declarations
      else
        Enum.map(declarations, &quiet/1) ++ [script(Enum.map(actions, &quiet/1))]
      end

    write(Code.compile_quoted({:__block__, [], parts}, file), ebin)
  end

  defp script(actions) do
    quote do
      defmodule unquote(@script) do
        def main(_), do: unquote({:__block__, [], actions})
      end
    end
  end

  defp calls?({name, _, arguments}, names), do: name in names and is_list(arguments)
  defp calls?(_, _), do: false

  # A directive is in both parts of a script, and only one of them may use it.
  defp quiet({name, meta, [module]}) when name in @directives do
    {name, meta, [module, [warn: false]]}
  end

  defp quiet({name, meta, [module, options]}) when name in @directives and is_list(options) do
    {name, meta, [module, Keyword.put(options, :warn, false)]}
  end

  defp quiet(expression), do: expression

  defp refuse({{:., _, [{:__aliases__, _, [:Mix]}, :install]}, meta, _}, file) do
    fail(file, meta, "`Mix.install` fetches code at each start: make this a Mix project")
  end

  defp refuse({{:., _, [{:__aliases__, _, [:ExUnit]}, :start]}, meta, _}, file) do
    fail(
      file,
      meta,
      "these are tests: end the file's name in `_test.exs`, and use `erlcast test`"
    )
  end

  defp refuse(_, _), do: :ok

  defp fail(file, meta, message) do
    IO.puts(:stderr, "error: #{file}:#{meta[:line]}: #{message}")
    System.halt(1)
  end

  defp consolidate(code_path) do
    paths = code_path ++ [Application.app_dir(:elixir, "ebin")]

    for protocol <- Protocol.extract_protocols(paths),
        {:ok, beam} <- [Protocol.consolidate(protocol, Protocol.extract_impls(protocol, paths))],
        into: %{},
        do: {protocol, beam}
  end

  defp write(modules, ebin) do
    Enum.each(modules, fn {name, beam} -> File.write!(path(name, ebin), beam) end)
    modules
  end

  defp path(name, ebin), do: Path.join(ebin, "#{name}.beam")
end

Erlcast.Compile.main(System.argv())
