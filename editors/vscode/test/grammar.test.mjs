// The grammars, through the tokenizer that VS Code has.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";

const require = createRequire(import.meta.url);
const { Registry, INITIAL } = require("vscode-textmate");
const oniguruma = require("vscode-oniguruma");

await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const { grammars } = require("../package.json").contributes;
const registry = new Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async (scope) => require(`../${grammars.find((it) => it.scopeName === scope).path}`),
});

/** Checks that some token of `text` is each key of `expected`, and has a scope that starts so. */
async function check(scope, text, expected) {
  const grammar = await registry.loadGrammar(scope);
  const found = new Map();
  let state = INITIAL;
  for (const line of text.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    for (const { startIndex, endIndex, scopes } of tokens) {
      found.set(line.slice(startIndex, endIndex), scopes.at(-1));
    }
  }
  for (const [token, start] of Object.entries(expected)) {
    assert.ok(found.get(token)?.startsWith(start), `${token} is ${found.get(token)}`);
  }
}

test("names", () =>
  check("source.erlang", "-spec f(Größe) -> case m:g(?M, R#r.a) of ending -> 'x y' end. % Note", {
    "-spec": "keyword.control.directive",
    f: "entity.name.function",
    Größe: "variable",
    case: "keyword.control",
    m: "entity.name.namespace",
    "?M": "entity.name.function.macro",
    r: "entity.name.type",
    ending: "constant.other.symbol",
    "'x y'": "constant.other.symbol",
    "% Note": "comment",
  }));

test("quotes and percent signs in literals start nothing", () =>
  check("source.erlang", '[$", $%, 16#ff, "a%\\"~p", ~S(b\\), """\n "c\n """, last]', {
    '$"': "constant.character",
    "$%": "constant.character",
    "16#ff": "constant.numeric",
    "a%": "string",
    "~p": "constant.other.placeholder",
    "b\\": "string",
    ' "c': "string",
    last: "constant.other.symbol",
  }));

test("IR", () =>
  check("source.erlcast-ir", "b0(%0):\n  tail_call m:f/1(%0)", {
    b0: "entity.name.label",
    "%0": "variable",
    tail_call: "keyword",
    "m:f/1": "entity.name.function",
  }));
