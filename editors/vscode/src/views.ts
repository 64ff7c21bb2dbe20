// What the compiler makes of the code at the cursor, in read-only documents that follow the cursor.

import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

const SCHEME = "erlcast-view";
/** How long the cursor rests before the views follow it, in milliseconds. */
const PAUSE = 300;

/** Each view's command, and the name of its document, whose ending chooses the grammar. */
const VIEWS = {
  expansion: { command: "erlcast.showExpansion", name: "Expansion.erl" },
  ir: { command: "erlcast.showIr", name: "IR.erlcast-ir" },
  frames: { command: "erlcast.showFrames", name: "Frames.erlcast-ir" },
  assembly: { command: "erlcast.showAssembly", name: "Assembly.s" },
};

type View = keyof typeof VIEWS;

/** The parameters of the request `erlcast/view`. */
export interface ViewRequest {
  textDocument: { uri: string };
  position: { line: number; character: number };
  view: View;
}

export class Views implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  private readonly texts = new Map<string, string>();
  private readonly subscriptions: vscode.Disposable[];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly client: () => LanguageClient | undefined) {
    const commands = views().map((view) =>
      vscode.commands.registerTextEditorCommand(VIEWS[view].command, (editor) => {
        void this.show(atCursor(editor, view));
      }),
    );
    this.subscriptions = [
      ...commands,
      this.changes,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.follow(textEditor)),
    ];
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.path) ?? "";
  }

  async show(request: ViewRequest): Promise<void> {
    try {
      await this.load(request);
    } catch (error) {
      const why = error instanceof Error ? error.message : String(error);
      void vscode.window.showInformationMessage(`erlcast: ${why}`);
      return;
    }
    const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false };
    await vscode.window.showTextDocument(uriOf(request.view), options);
  }

  private async load(request: ViewRequest): Promise<void> {
    const client = this.client();
    if (!client?.isRunning()) {
      throw new Error("the language server is not running");
    }
    const uri = uriOf(request.view);
    this.texts.set(uri.path, await client.sendRequest<string>("erlcast/view", request));
    this.changes.fire(uri);
  }

  private follow(editor: vscode.TextEditor): void {
    if (editor.document.languageId !== "erlang" || editor.document.uri.scheme !== "file") {
      return;
    }
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const shown = vscode.window.visibleTextEditors.map(({ document }) => document.uri.toString());
      for (const view of views().filter((each) => shown.includes(uriOf(each).toString()))) {
        // Between two functions there is nothing to show, and the last text stays.
        this.load(atCursor(editor, view)).catch(() => {});
      }
    }, PAUSE);
  }
}

function views(): View[] {
  return Object.keys(VIEWS) as View[];
}

function uriOf(view: View): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${VIEWS[view].name}` });
}

function atCursor(editor: vscode.TextEditor, view: View): ViewRequest {
  const { line, character } = editor.selection.active;
  return {
    textDocument: { uri: editor.document.uri.toString() },
    position: { line, character },
    view,
  };
}
