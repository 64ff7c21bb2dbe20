// The user's settings. VS Code withholds an untrusted workspace's values for `path` and `otp`.

import * as vscode from "vscode";

export interface Compiler {
  command: string;
  /** The variables to add to its environment. */
  env: Record<string, string>;
}

export function compiler(): Compiler {
  const settings = vscode.workspace.getConfiguration("erlcast");
  const otp = settings.get("otp", "");
  return { command: settings.get("path", "") || "erlcast", env: otp ? { ERLCAST_OTP: otp } : {} };
}

export function serverOptions(): object {
  const settings = vscode.workspace.getConfiguration("erlcast");
  return {
    includeDirs: settings.get("includeDirs"),
    defines: settings.get("defines"),
    hints: settings.get("hints"),
    workspaceDiagnostics: settings.get("workspaceDiagnostics"),
    trusted: vscode.workspace.isTrusted,
  };
}
