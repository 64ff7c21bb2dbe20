%% What `pubkey_os_cacerts` has a NIF for on Windows, where a built program cannot load one.
-module(erlcast_os_cacerts).
-erlcast_overrides(pubkey_os_cacerts).
-export([load_nif/0, os_cacerts/0]).

-spec load_nif() -> ok.
load_nif() -> ok.

-spec os_cacerts() -> [{x509_asn_encoding, binary()}].
os_cacerts() -> [{x509_asn_encoding, Der} || Der <- erlcast:root_certificates()].
