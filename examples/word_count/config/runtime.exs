import Config

config :word_count, top: String.to_integer(System.get_env("TOP", "3"))
