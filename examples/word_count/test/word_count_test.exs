defmodule WordCountTest do
  use ExUnit.Case
  doctest WordCount

  test "ties are alphabetical" do
    assert WordCount.commonest(["b a"]) == [{"a", 1}, {"b", 1}]
  end
end
