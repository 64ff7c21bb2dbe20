# The task through which Mix compiles a project and describes it. `description.rs` has the form of
# the answer, and `elixir/entry.rs` that of the setting `elixir`.
defmodule Mix.Tasks.Erlcast.Describe do
  use Mix.Task

  # What an answer depends on besides the project's files.
  @inputs [:environment, tree: "."]

  # The runtime knows the names of all that these applications make when they start.
  @known [:kernel, :elixir, :logger]

  # Logger's other settings can have its start run the user's code, open a file or print a warning.
  @quiet_logger_keys ~w(level truncate utc_log metadata console default_formatter
                        compile_time_application compile_time_purge_matching)a

  @impl true
  @spec run([String.t()]) :: :ok
  def run([answer, purpose]) do
    unless Enum.all?(Mix.Dep.load_and_cache(), &fetched?/1), do: Mix.Task.run("deps.get")
    Mix.Task.run("compile")
    File.write!(answer, :erlang.term_to_binary(describe(Mix.Project.config(), purpose)))
  end

  defp fetched?(dependency) do
    case Mix.Dep.check_lock(dependency).status do
      {problem, _} -> problem not in [:unavailable, :lockmismatch]
      status -> status not in [:nolock, :lockoutdated]
    end
  end

  defp describe(project, purpose) do
    own = Map.keys(Mix.Project.apps_paths() || %{project[:app] => "."}) |> Enum.sort()

    # A shell and a run of tests have Mix itself, which reads the configuration and starts the rest.
    ships? = purpose == "program"
    releases = if ships?, do: releases(project, own), else: []
    roots = own ++ Enum.flat_map(releases, &Keyword.keys(&1.applications))
    others = if ships?, do: needed(roots, []), else: Mix.Project.deps_apps()
    others = Enum.filter(others -- own, &File.regular?(resource_path(&1)))
    consolidated = consolidated(project)

    [
      settings:
        if(ships?, do: settings(project, releases, own ++ others), else: [elixir: [mix: true]]),
      own: Enum.map(own, &([excluded: consolidated[:modules]] ++ member(&1))),
      dependencies: consolidated[:members] ++ Enum.map(others, &member/1),
      inputs:
        @inputs ++
          for({_, path} <- Mix.Project.deps_paths(), outside?(path), do: {:tree, path}) ++
          for(name <- own ++ others, do: {:file, resource_path(name)}) ++
          for(member <- consolidated[:members], do: {:presence, member[:ebin]})
    ]
  end

  defp member(name), do: [name: name, folder: folder(name), ebin: Path.join(folder(name), "ebin")]

  defp folder(name), do: Path.join([Mix.Project.build_path(), "lib", to_string(name)])

  defp resource_path(name), do: Path.join(folder(name), "ebin/#{name}.app")

  defp outside?(path), do: not String.starts_with?(Path.expand(path), File.cwd!() <> "/")

  defp properties(name) do
    case :file.consult(resource_path(name)) do
      {:ok, [{:application, _, properties}]} -> properties
      _ -> []
    end
  end

  defp needed([], found), do: Enum.reverse(found)

  defp needed([name | rest], found) do
    if name in found do
      needed(rest, found)
    else
      lists = Keyword.take(properties(name), [:applications, :included_applications])
      needed(Enum.concat(Keyword.values(lists)) ++ rest, [name | found])
    end
  end

  defp consolidated(project) do
    path = Mix.Project.consolidation_path(project)

    case project[:consolidate_protocols] && File.ls(path) do
      {:ok, files} ->
        modules = Enum.map(files, &String.to_atom(Path.rootname(&1)))
        [modules: modules, members: [[name: :consolidated, folder: path, ebin: path]]]

      _ ->
        [modules: [], members: []]
    end
  end

  ## What the project ships

  defp settings(project, releases, applications) do
    configuration = configuration(project)

    elixir = [
      mix: true,
      configuration: configuration,
      compile_env: Enum.flat_map(applications, &(properties(&1)[:compile_env] || [])),
      providers: runtime(runtime_path(project)),
      release_providers: for(release <- releases, do: {release.name, release.providers}),
      unsupported: Enum.filter(~w(rel/remote.vm.args.eex rel/env.sh.eex), &has_settings?/1)
    ]

    relx = [sys_config: write_configuration(configuration)] ++ Enum.map(releases, &release/1)
    relx = relx ++ for name <- List.wrap(project[:default_release]), do: {:default_release, name}
    {start, names} = escript(project, project[:escript])

    late? =
      elixir[:providers] == [] and Enum.all?(configuration[:logger] || [], &quiet?/1) and
        Enum.all?(start[:applications], &idle?/1)

    names ++ [elixir: start ++ [may_start_late: late?] ++ elixir, relx: relx]
  end

  defp quiet?({:level, :warn}), do: false
  defp quiet?({key, _}), do: key in @quiet_logger_keys

  # Whether to start an application and those that it needs runs no callback but Elixir's own.
  defp idle?(name) when name in @known, do: true

  defp idle?(name) do
    Application.ensure_loaded(name) == :ok and Application.spec(name, :mod) == [] and
      Enum.all?(Application.spec(name, :applications) -- missing_options(name), &idle?/1)
  end

  defp missing_options(name) do
    for option <- Application.spec(name, :optional_applications),
        Application.ensure_loaded(option) != :ok,
        do: option
  end

  defp escript(project, nil), do: {[applications: List.wrap(project[:app])], []}

  defp escript(project, options) do
    main = options[:main_module] || Mix.raise("`:escript` in mix.exs has no `:main_module`")
    application = Keyword.get(options, :app, project[:app])

    start = [
      main: main,
      applications: List.wrap(application),
      flags: options[:emu_args] || "",
      language: project[:language] || :elixir
    ]

    {start, [escript_name: to_string(options[:name] || project[:app])]}
  end

  defp releases(project, own) do
    listed =
      case {project[:releases] || [], project[:app]} do
        {[], nil} -> []
        {[], name} -> [{name, []}]
        {listed, _} -> listed
      end

    for {name, options} <- listed do
      options = if is_function(options, 0), do: options.(), else: options
      first = if project[:app], do: Enum.map(own, &{&1, :permanent}), else: []
      runtime_path = Keyword.get(options, :runtime_config_path, runtime_path(project))

      providers =
        for {module, arg} <- options[:config_providers] || [], do: {module, module.init(arg)}

      %{
        name: name,
        options: options,
        version: version(options[:version] || project[:version] || "0.0.0"),
        applications: Keyword.merge([elixir: :permanent] ++ first, options[:applications] || []),
        providers: runtime(runtime_path) ++ providers
      }
    end
  end

  defp version({:from_app, name}), do: to_charlist(properties(name)[:vsn])
  defp version(version), do: to_charlist(version)

  defp release(release) do
    {:release, {release.name, release.version}, release.applications, write_vm_args(release)}
  end

  defp write_vm_args(%{name: name, version: version, options: options}) do
    template = Path.join(options[:rel_templates_path] || "rel", "vm.args.eex")

    if File.regular?(template) do
      Mix.ensure_application!(:eex)
      release = struct(Mix.Release, name: name, version: to_string(version), options: options)
      path = Path.join(Mix.Project.build_path(), "erlcast.#{name}.vm.args")
      File.write!(path, EEx.eval_file(template, assigns: [release: release]))
      [vm_args: to_charlist(path)]
    else
      []
    end
  end

  defp configuration(project) do
    path = project[:config_path]
    if File.regular?(path), do: Config.Reader.read!(path, reader_options()), else: []
  end

  # As for a release, only what can be written as text can be built in.
  defp write_configuration(configuration) do
    path = Path.join(Mix.Project.build_path(), "erlcast.config")
    File.write!(path, :unicode.characters_to_binary(:io_lib.format(~c"~tw.~n", [configuration])))

    case :file.consult(path) do
      {:ok, _} ->
        to_charlist(path)

      {:error, _} ->
        Mix.raise(
          "the configuration has a value that cannot be stored, such as an anonymous function, " <>
            "a pid or a regex: move it to config/runtime.exs"
        )
    end
  end

  defp runtime_path(project), do: Path.join(Path.dirname(project[:config_path]), "runtime.exs")

  defp runtime(path) do
    if path && File.regular?(path) do
      options = [imports: :disabled] ++ reader_options()
      [{:runtime, Path.relative_to_cwd(path), File.read!(path), options}]
    else
      []
    end
  end

  defp reader_options, do: [env: Mix.env(), target: Mix.target()]

  # `mix release.init` writes these with nothing but comments.
  defp has_settings?(path) do
    File.regular?(path) and Enum.any?(File.stream!(path), &(not Regex.match?(~r/^\s*(#|$)/, &1)))
  end
end
