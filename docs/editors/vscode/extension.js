const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("agentl").get("path");
  client = new LanguageClient("agentl", { command, args: ["lsp"] }, {
    documentSelector: [{ language: "agent", scheme: "file" }, { language: "agent", scheme: "untitled" }],
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{agent,constitution,host.toml}") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
