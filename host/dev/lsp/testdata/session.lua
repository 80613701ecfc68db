-- An editing session on desk.agent. Neovim converts positions and applies edits; the buffer is never saved.
local patience = 60000

local function text() return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n") end

local function await(what, done) assert(vim.wait(patience, done, 10), "still waiting for " .. what) end

local function goto_text(pattern) assert(vim.fn.search(pattern, "w") > 0, "no " .. pattern) end

local function ask(method, more)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more or {})
  local _, reply = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, patience)))
  return assert(reply.result, method .. ": " .. vim.inspect(reply))
end

local function session()
  local original = text()
  assert(vim.bo.filetype == "agent" and vim.fn.synIDattr(vim.fn.synID(1, 1, 1), "name") == "agentKeyword", "no highlighting")
  await("the server", function()
    local _, client = next((vim.lsp.get_clients or vim.lsp.get_active_clients)())
    return client ~= nil and client.initialized
  end)

  vim.cmd([[%s/refund(amount/\/* 😀 *\/ refnud(amount/]])
  await("a diagnostic", function() return #vim.diagnostic.get(0) > 0 end)
  local fault = vim.diagnostic.get(0)[1]
  assert(fault.code == "E001" and vim.fn.getline(fault.lnum + 1):sub(fault.col + 1, fault.end_col) == "refnud", vim.inspect(fault))

  goto_text("refnud")
  local here = vim.lsp.util.make_range_params(0, "utf-16").range
  vim.lsp.util.apply_workspace_edit(ask("codeAction", { range = here, context = { diagnostics = {} } })[1].edit, "utf-16")
  await("the diagnostic to go", function() return #vim.diagnostic.get(0) == 0 end)
  vim.cmd([[%s/\/\* 😀 \*\/ //]])

  goto_text([[CALL \zsrefund]])
  assert(ask("hover").contents.value:find("ALLOW refund WHEN", 1, true), "hover")
  assert(ask("definition")[1].range.start.line == 3, "definition")
  goto_text([[topic == \zsrefund]])
  assert(ask("completion")[2].label == "other", "completion")

  vim.lsp.util.apply_workspace_edit(ask("rename", { newName = "money" }), "utf-16")
  assert(text():find('😀" { money: "money"', 1, true) and text():find("TOOL refund", 1, true), text())
  local renamed = text()
  assert(renamed ~= original)

  vim.cmd([[%left]])
  vim.lsp.util.apply_text_edits(ask("formatting", { options = { tabSize = 2, insertSpaces = true } }), vim.api.nvim_get_current_buf(), "utf-16")
  assert(text() == renamed, text())
end

local ok, failure = xpcall(session, debug.traceback)
io.stdout:write(ok and "session complete\n" or failure .. "\n")
vim.cmd(ok and "quitall!" or "cquit")
