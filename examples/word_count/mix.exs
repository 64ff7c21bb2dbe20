defmodule WordCount.MixProject do
  use Mix.Project

  def project do
    [app: :word_count, version: "1.0.0", escript: [main_module: WordCount]]
  end

  def application do
    [extra_applications: [:logger]]
  end
end
