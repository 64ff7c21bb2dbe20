// Starts `erlcast lsp`, and starts it again when its settings or the workspace's trust change.

import * as vscode from "vscode";
import { LanguageClient, type LanguageClientOptions } from "vscode-languageclient/node";

import { compiler, serverOptions } from "./settings";
import { runTest } from "./tests";
import { Views } from "./views";

let client: LanguageClient | undefined;
/** The last start. The next waits for it, so that two servers never run at once. */
let started = Promise.resolve();

export function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("erlcast");
  const views = new Views(() => client);
  const restart = () => (started = started.then(() => start(output, views)));
  context.subscriptions.push(
    output,
    views,
    vscode.commands.registerCommand("erlcast.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("erlcast") && !change.affectsConfiguration("erlcast.trace")) {
        void restart();
      }
    }),
  );
  return restart();
}

export async function deactivate(): Promise<void> {
  const old = client;
  client = undefined;
  // One that has failed to start, or has ended, cannot be stopped.
  await old?.dispose().catch(() => {});
}

async function start(output: vscode.OutputChannel, views: Views): Promise<void> {
  await deactivate();
  const { command, env } = compiler();
  const options: LanguageClientOptions = {
    documentSelector: [{ scheme: "file", language: "erlang" }],
    initializationOptions: serverOptions(),
    outputChannel: output,
    middleware: {
      // The server can do both itself, but this editor has better places to show them in.
      executeCommand: (name, args, next) => {
        switch (name) {
          case "erlcast.runTest":
            return runTest(args[0]);
          case "erlcast.show":
            return views.show(args[0]);
          default:
            return next(name, args);
        }
      },
    },
  };
  const server = { command, args: ["lsp"], options: { env: { ...process.env, ...env } } };
  client = new LanguageClient("erlcast", "erlcast", server, options);
  try {
    await client.start();
  } catch (error) {
    void offerSettings(`Cannot start \`${command} lsp\`: ${String(error)}`);
  }
}

async function offerSettings(message: string): Promise<void> {
  if (await vscode.window.showErrorMessage(message, "Set the Path")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "erlcast.path");
  }
}
