// Running the test of a code lens, as a task in the terminal.

import * as vscode from "vscode";

import { compiler } from "./settings";

/** The argument of the command `erlcast.runTest`. */
export interface Test {
  textDocument: { uri: string };
  label: string;
  folder: string;
  arguments: string[];
}

export async function runTest(test: Test): Promise<void> {
  if (!vscode.workspace.isTrusted) {
    const message = "Tests run only in a trusted workspace.";
    if (await vscode.window.showWarningMessage(message, "Manage Trust")) {
      await vscode.commands.executeCommand("workbench.trust.manage");
    }
    return;
  }
  // The compiler reads the files on disk.
  await vscode.workspace.saveAll();
  const { command, env } = compiler();
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(test.textDocument.uri));
  const task = new vscode.Task(
    { type: "erlcast", test: test.label },
    folder ?? vscode.TaskScope.Workspace,
    test.label,
    "erlcast",
    new vscode.ProcessExecution(command, test.arguments, { cwd: test.folder, env }),
  );
  task.group = vscode.TaskGroup.Test;
  task.presentationOptions = { clear: true };
  await vscode.tasks.executeTask(task);
}
