defmodule WordCount do
  @moduledoc "Prints the commonest words of its standard input."

  @spec main([String.t()]) :: :ok
  def main(_arguments) do
    top = Application.get_env(:word_count, :top, 3)

    for {word, count} <- IO.stream() |> commonest() |> Enum.take(top) do
      IO.puts("#{count} #{word}")
    end

    :ok
  end

  @doc """
  The words of some lines with their counts, the commonest first.

      iex> WordCount.commonest(["b a", "B"])
      [{"b", 2}, {"a", 1}]
  """
  @spec commonest(Enumerable.t()) :: [{String.t(), pos_integer()}]
  def commonest(lines) do
    lines
    |> Stream.flat_map(&String.split(String.downcase(&1)))
    |> Enum.frequencies()
    |> Enum.sort_by(fn {word, count} -> {-count, word} end)
  end
end
